import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { expect, onTestFinished, test } from "vitest";
import { runCommand } from "../../test/command.ts";
import { PATIENTLY } from "../../test/leafwatch.ts";
import { startServer } from "../../test/postgres.ts";
import { loginOf, Product } from "../../test/product.ts";
import { startReceiver } from "../../test/receivers.ts";
import { freePort } from "../platform/local-postgres/scratch-cluster.ts";
import { createScratchFolder } from "../platform/local-postgres/scratch-folder.ts";
import { isActive } from "../runs/model.ts";

const SECRET = /planted|[=<;] 424242/i;
/** A name that is only in a statement's text, which an admin may see and a viewer may not. */
const TEXT = "alias_in_text";

const PLANTED = [
  "CREATE ROLE app LOGIN PASSWORD 'planted-password'",
  "DO $$ BEGIN PERFORM length('planted-in-a-block'); END $$",
  "SET application_name = 'planted-setting'",
  "SELECT /* planted-in-a-comment */ count(*) FROM accounts -- planted-in-a-line\n WHERE kind = 'planted-common'",
  "PREPARE q AS SELECT id FROM accounts WHERE note = 'planted-prepared' AND id < 424242; EXECUTE q",
  "EXPLAIN ANALYZE SELECT 1 FROM accounts WHERE doc ->> 'planted-key' = 'planted-explained'",
  "UPDATE accounts SET note = 'planted-written' WHERE id = 424242",
  "SELECT id FROM accounts WHERE doc ->> 'planted-key' = 'planted-value'",
  "BEGIN; DECLARE c CURSOR FOR SELECT kind FROM accounts WHERE note = 'planted-declared'; FETCH c; COMMIT",
  // The entry is made again from the raw text, as after an eviction.
  `PREPARE e AS SELECT kind AS entered_again FROM accounts WHERE note > 'planted-evicted' ORDER BY 1, id < 424242 LIMIT 1;
   EXECUTE e;
   SELECT pg_stat_statements_reset(0, 0, queryid) FROM pg_stat_statements WHERE query LIKE '%entered_again%'; EXECUTE e`,
  "COPY (SELECT 'planted-copied') TO STDOUT",
  "CREATE TEMP TABLE gone AS SELECT 'planted-created' AS x; SELECT x FROM gone WHERE x = 'planted-unplannable'",
];

test("no password or literal reaches the store, a backup, a page, a log or an alert, and no query text a viewer", async () => {
  const settings = { shared_preload_libraries: "pg_stat_statements", "pg_stat_statements.track": "all" };
  const [server, folder, receiver] = await Promise.all([
    startServer({ settings }),
    createScratchFolder(),
    startReceiver(),
  ]);
  const [store, database] = [await server.createDatabase(), await server.createDatabase()];
  const env = { LEAFWATCH_DATABASE_URL: store.url, LEAFWATCH_DATA_DIR: join(folder.path, "data") };
  const product = new Product(env.LEAFWATCH_DATA_DIR, await freePort(), {
    ...env,
    LEAFWATCH_LOG_LEVEL: "debug",
  });
  onTestFinished(async () => {
    await product.stop();
    receiver.stop();
    await Promise.all([server.stop(), folder.remove()]);
  });
  await database.query(`CREATE EXTENSION pg_stat_statements;
    CREATE TABLE accounts AS SELECT n AS id, CASE WHEN n % 10 = 0 THEN 'planted-common' ELSE 'k' || n END AS kind,
      repeat('x', 100) AS note, jsonb_build_object('planted-key', n) AS doc FROM generate_series(1, 60000) AS n;
    CREATE INDEX ON accounts (id); ANALYZE accounts`);
  await database.query(`SELECT note AS ${TEXT} FROM accounts WHERE kind = 'planted-literal';`.repeat(60));
  await database.psql(PLANTED.map((statement) => `--command=${statement}`));
  await expect(
    database.query("SELECT id / (id - id) FROM accounts WHERE kind <> 'planted-failed'"),
  ).rejects.toThrow("zero");
  const onServer = await database.query("SELECT string_agg(query, ' ') AS texts FROM pg_stat_statements");
  for (const word of ["password", "in-a-comment", "in-a-block", "evicted"])
    expect(onServer[0].texts.includes(`planted-${word}`), word).toBe(true);

  await product.start();
  await product.addTeam();
  const channel = {
    kind: "webhook",
    name: "DBAs",
    url: receiver.url,
    signingSecret: "a secret of some length",
  };
  await product.call("POST", "/alert-channels", channel);
  const databases = { include: [database.connection.database] };
  const { id } = await product.addServer("Bank", database.connection, { databases, readsStatements: true });
  const advice = () => product.call("GET", `/servers/${id}/advice`);
  await expect
    .poll(async () => (await advice()).lastRun?.status, PATIENTLY)
    .toSatisfy((status) => status && !isActive({ status }));
  const { suggestions, lastRun } = await advice();
  expect(suggestions[0].index.keys).toEqual(["kind"]);
  await expect.poll(() => JSON.stringify(receiver.requests), PATIENTLY).toContain("Missing index");

  // With `track = all`, the server also counts what our planning nests.
  await product.snapshot(id);
  const { items } = await product.call("GET", `/servers/${id}/statements`);
  expect(items.filter(({ text }) => /ctid|pg_class|pg_catalog/.test(text))).toEqual([]);
  expect(items.find(({ text }) => text.includes(TEXT)).calls).toBe(60);

  const [{ findingId, tableId, statements, id: suggestionId }] = suggestions;
  const [index] = (await product.call("GET", "/indexes?search=accounts")).items;
  const showingText = [
    ...[`/servers/${id}/advisor`, `/servers/${id}/advisor/statements`, `/statements/${statements[0].id}`],
    ...[`/servers/${id}/advice`, `/servers/${id}/statements`, `/servers/${id}/statements/export`]
      .concat(`/statements/${statements[0].id}`, `/suggestions/${suggestionId}`)
      .map((path) => `/api/v1${path}`),
  ];
  const others = [
    ...[
      `/findings/${findingId}`,
      `/tables/${tableId}`,
      `/indexes/${index.id}/statements`,
      `/runs/${lastRun.id}`,
      "/metrics",
    ],
    ...[
      `/servers/${id}/report`,
      "/findings/export",
      `/findings/script?ids=${findingId}`,
      "/alerts",
      "/audit",
      "/runs",
    ]
      .concat(`/indexes/${index.id}/statements`)
      .map((path) => `/api/v1${path}`),
  ];
  async function showing(pattern, paths) {
    const found = [];
    for (const path of paths) {
      const response = await fetch(product.url + path, { headers: { cookie: product.cookie } });
      const text = await response.text();
      expect.soft([path, response.status, SECRET.exec(text)?.[0] ?? null]).toEqual([path, 200, null]);
      if (pattern.test(text)) found.push(path);
    }
    return found;
  }
  const signIn = (role) => product.call("POST", "/session", loginOf(role));
  expect(await showing(new RegExp(TEXT), [...showingText, ...others])).toEqual(
    expect.arrayContaining(showingText),
  );
  await signIn("viewer");
  expect.soft(await showing(new RegExp(`${TEXT}|UPDATE accounts`), [...showingText, ...others])).toEqual([]);
  await signIn("admin");
  await product.call("PATCH", `/servers/${id}`, { viewersSeeQueryText: true });
  expect((await product.call("GET", "/audit")).items[0].summary).toContain(
    "Let viewers see the query text of Bank",
  );
  await signIn("viewer");
  expect(await showing(new RegExp(TEXT), showingText.slice(3))).toEqual(showingText.slice(3));

  // A backup has every row of every table of the store.
  const file = join(folder.path, "backup");
  expect(await runCommand(["backup", file], env)).toMatchObject({ code: 0 });
  const backup = gunzipSync(await readFile(file)).toString();
  expect(backup).toContain(TEXT);
  expect(backup).toContain("entered_again");
  expect.soft(SECRET.exec(backup)?.[0]).toBeUndefined();
  const [{ queryid }] = await database.query(
    "SELECT queryid::text FROM pg_stat_statements WHERE query LIKE 'CREATE ROLE app%'",
  );
  expect.soft(backup.includes(queryid)).toBe(false);
  const sent = product.log + JSON.stringify(receiver.requests);
  expect(new RegExp(`planted|${TEXT}`).exec(sent)?.[0]).toBeUndefined();
});
