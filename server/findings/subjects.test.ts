import { text as readAll } from "node:stream/consumers";
import { parse } from "csv-parse/sync";
import { beforeEach, describe, expect, onTestFinished, test } from "vitest";
import { addSilence, deliverAll, inAnHour, listeningChannel } from "../../test/alerts.ts";
import { runCommand } from "../../test/command.ts";
import { clinic, raised, recordAbout } from "../../test/findings.ts";
import { useLeafwatch } from "../../test/leafwatch.ts";
import { connectionUrl } from "../../test/postgres.ts";
import { variants } from "../../test/suite.ts";
import { readDigest } from "../alerts/store/digest.ts";
import { indexQuery } from "../indexes/model.ts";
import { HOUR_MS } from "../platform/model/time.ts";

const it = useLeafwatch();

beforeEach(() =>
  it.leafwatch.sql(
    "DELETE FROM alert_channels; DELETE FROM alert_silences; DELETE FROM alerts; DELETE FROM clusters",
  ),
);

describe.each(variants(1, ["table", "database"]))("a finding about a %s", (subjectKind) => {
  const isTable = subjectKind === "table";

  /** The table has no index. The server watches a second database, so that the first can be dropped. */
  async function watched() {
    const site = await clinic(it);
    const { database } = site.connection;
    await site.run("CREATE TABLE orders (k int)");
    await it.leafwatch.api.changeServer(site.id, {
      connection: { ...site.connection, database: "postgres" },
      databases: { include: [database, "postgres"], exclude: [] },
    });
    await site.examine();
    const channel = await listeningChannel(it.leafwatch, "hook");
    onTestFinished(channel.stop);
    const names = isTable ? { schema: "public", name: "orders" } : { schema: null, name: database };
    return {
      ...site,
      subject: { indexId: null, database, ...names },
      record: (bloat, listedAt) =>
        recordAbout(it.leafwatch, site, [[isTable ? "orders" : null, { bloat }]], listedAt),
      async heard() {
        await expect
          .poll(async () => deliverAll(it.leafwatch).then(channel.log))
          .not.toContainEqual(expect.objectContaining({ status: "pending" }));
        return channel.heard.splice(0);
      },
    };
  }

  test("is listed, counted, alerted on, exported, reported and checked", async () => {
    const { api, context, databaseUrl, dataDir } = it.leafwatch;
    const { id, record, stored, subject, heard } = await watched();
    const { database } = subject;
    await record(raised());
    await record(raised());

    const [finding, ...others] = await stored();
    const table = isTable ? { tableSchema: "public", table: "orders" } : { tableSchema: null, table: null };
    expect([finding, others]).toMatchObject([{ subjectKind, ...subject, ...table, state: "open" }, []]);
    expect(await stored({ kind: "bloat", severity: "warning" })).toEqual([finding]);
    expect(await stored({ severity: "critical" })).toEqual([]);
    const server = await api.getServer(id);
    expect(server).toMatchObject({ findingCounts: { warning: 1 }, verdict: { status: "warning" } });
    expect((await api.getFleetTotals()).findingCounts).toEqual({ critical: 0, warning: 1, info: 0 });

    const place = isTable ? `public.orders in ${database}` : `the database ${database}`;
    expect(await heard()).toMatchObject([
      { title: `Finding opened on ${place}`, subjects: [{ ...subject, findingId: finding.id }] },
    ]);
    expect(await readDigest(context.store.db, [], new Date())).toMatchObject({
      openedCount: 1,
      findingCounts: { warning: 1 },
      worstFindings: [subject],
    });

    const run = (...args) =>
      runCommand(args, { LEAFWATCH_DATABASE_URL: databaseUrl, LEAFWATCH_DATA_DIR: dataDir });
    const path = isTable ? `${database}/public.orders` : database;
    expect(await run("check")).toMatchObject({
      code: 1,
      stdout: expect.stringContaining(`\nWARNING bloat ${server.name}/${path}: A rewrite`),
    });

    const { chunks } = await api.exportFindings({ state: "open", format: "csv" });
    const text = await readAll(chunks);
    const [, row] = text.split("\n");
    const cells = isTable ? "public,orders,public,orders" : `,${database},,`;
    expect(row).toContain(`${server.name},,${database},${cells},bloat,warning,open`);
    expect(parse(text, { columns: true })).toMatchObject([{ subjectKind }]);

    const report = (await api.getServerReport(id)).text;
    expect(report).toContain(`Start with ${subject.name}.`);
    expect(report).toContain(`Bloat: ${isTable ? "public.orders" : database}</h3>`);
    expect(report).not.toContain("null");
  });

  test("waits, opens, worsens, is set aside and closes", async () => {
    const { api } = it.leafwatch;
    const { id, record, stored, heard } = await watched();
    await record(raised({ mustPersist: true }));
    const [finding] = await stored({ state: "waiting" });
    expect((await api.getServer(id)).verdict).toMatchObject({ status: "ok", waitingCount: 1 });
    await record(raised({ mustPersist: true }), new Date(Date.now() + 2 * HOUR_MS));
    await record(raised({ severity: "critical" }));
    await record({ reason: "Locked.", isBlindSpot: true });
    expect((await api.getServer(id)).verdict).toMatchObject({ status: "critical", waitingCount: 0 });

    await api.changeFinding(finding.id, { state: "snoozed", until: inAnHour(), note: "" });
    expect(await api.getServer(id)).toMatchObject({
      findingCounts: { critical: 0 },
      verdict: { status: "ok" },
    });
    await record("clear");
    expect(await stored({ state: "snoozed" })).toMatchObject([{ id: finding.id, state: "closed" }]);
    const { events } = await api.getFinding(finding.id);
    expect(events.map(({ kind }) => kind)).toEqual(["closed", "snoozed", "worsened", "opened"]);
    expect((await heard()).map(({ kind }) => kind)).toEqual([
      "finding-opened",
      "finding-worsened",
      "finding-closed",
    ]);
  });

  test("is silenced by its subject's name, and closes when that is dropped", async () => {
    const { api } = it.leafwatch;
    const { record, stored, subject, heard, run, examine } = await watched();
    await record(raised({ mustPersist: true }));
    const silence = await addSilence(it.leafwatch, { indexPattern: subject.name });
    await record(raised());
    expect(await heard()).toEqual([]);
    await api.endSilence(silence.id);
    expect(await heard()).toMatchObject([{ kind: "finding-opened", subjects: [subject] }]);

    const [{ id }] = await stored();
    await api.changeFinding(id, { state: "dismissed", note: "Known" });
    await (isTable
      ? run("DROP TABLE orders")
      : it.server.query(`DROP DATABASE ${subject.name} WITH (FORCE)`));
    await examine();
    const { state, events } = await api.getFinding(id);
    expect([state, events[0].detail]).toEqual(["closed", `The ${subjectKind} was dropped.`]);
    expect(await stored({ state: "dismissed" })).toEqual([]);
    expect(await heard()).toMatchObject([{ kind: "finding-closed", subjects: [subject] }]);
  });
});

test("a finding about a table closes when another table takes its name", async () => {
  const site = await clinic(it);
  await site.run("CREATE TABLE orders (k int)");
  await site.examine();
  await recordAbout(it.leafwatch, site, [["orders", { bloat: raised() }]]);
  const [{ id }] = await site.stored();
  await site.run("DROP TABLE orders; CREATE TABLE orders (k int)");
  await site.examine();
  const { events } = await it.leafwatch.api.getFinding(id);
  expect(events[0]).toMatchObject({ kind: "closed", detail: "The table was dropped and created again." });
});

test("bloated tables are found by the worker and by scan alike, counted once, and closed by their advice", async () => {
  const { api } = it.leafwatch;
  const site = await clinic(it);
  const filled = (name, options = "") =>
    `CREATE TABLE ${name} (k int PRIMARY KEY, note text) ${options}; ${fill(name, 3000)}`;
  const fill = (name, rows) =>
    `INSERT INTO ${name} SELECT g, repeat('x', 400) FROM generate_series(1, ${rows}) g;`;
  await site.run(
    `${filled("fresh")} ${filled("roomy", "WITH (fillfactor = 30)")} ${filled("sparse")} ${filled("tail")} ${filled("narrowed")}
    CREATE INDEX sparse_note ON sparse (note, k); ALTER TABLE narrowed DROP note;
    CREATE TABLE p (k int, note text) PARTITION BY HASH (k);
    ${[0, 1, 2].map((n) => `CREATE TABLE p${n} PARTITION OF p FOR VALUES WITH (MODULUS 3, REMAINDER ${n});`).join("")} ${fill("p", 3000)}`,
    "DELETE FROM sparse WHERE k % 5 > 0; DELETE FROM p WHERE k % 5 > 0; DELETE FROM tail WHERE k > 500",
    "VACUUM (TRUNCATE false) sparse, p, tail",
  );
  const findings = await site.examine();
  const causes = (some) => some.map(({ name, causeKind }) => `${name} ${causeKind}`).sort();
  const ofTables = Object.values(findings).filter(({ kind }) => kind === "table-bloat");
  expect(causes(ofTables)).toEqual([
    "narrowed dropped-column",
    "p deletes",
    "sparse deletes",
    "tail empty-tail",
  ]);
  const thresholds = ["--threshold=bloatBytes=500000", "--threshold=tinyBytes=200000"];
  const scan = await runCommand(["scan", connectionUrl(site.connection), "--format=json", ...thresholds]);
  const scanned = JSON.parse(scan.stdout).findings.filter(({ subjectKind }) => subjectKind === "table");
  expect(ofTables).toMatchObject(scanned);
  expect(scanned).toHaveLength(4);

  const sizeNow = async () =>
    (
      await site.database.query(
        "SELECT sum(pg_total_relation_size(relid))::float8 AS bytes FROM pg_stat_user_tables",
      )
    )[0].bytes;
  const before = await sizeNow();
  const totals = await api.getFindingTotals({ serverId: site.id, state: "open" });
  expect(totals).toMatchObject({ rewriteCount: 4, rebuildCount: 1, noSpaceCount: 0 });
  const firstChoices = ofTables.map(({ actions }) => actions.find(({ isAlternative }) => isAlternative));
  expect(firstChoices.filter(({ effect }) => effect === "vacuum")).toHaveLength(1);
  for (const { statement } of firstChoices) await site.psql(statement);
  expect((before - (await sizeNow())) / totals.reclaimableBytes).toBeCloseTo(1, 1);
  expect(await site.found()).toEqual([]);
  expect((await api.getServer(site.id)).verdict.status).toBe("ok");
});

test("a system catalog is watched once it is large, rebuilt only by hand, and not called dropped afterwards", async () => {
  const { api } = it.leafwatch;
  const site = await clinic(it);
  const listed = async () =>
    (await api.listIndexes(indexQuery.parse({ serverId: site.id }))).items.map(({ name }) => name);
  await site.examine();
  expect(await listed()).toEqual([]);

  const columns = Array.from({ length: 1000 }, (_, n) => `${"c".repeat(55)}${n} int`);
  const names = Array.from({ length: 14 }, (_, n) => `scratch${n}`);
  await site.run(
    names
      .map((name, n) => `CREATE TEMP TABLE ${name} (${n ? "LIKE scratch0" : columns}) ON COMMIT DROP;`)
      .join(""),
    "VACUUM (TRUNCATE false) pg_attribute",
  );
  const findings = await site.examine();
  const index = "pg_attribute_relid_attnam_index";
  expect(Object.keys(findings).sort()).toEqual(["pg_attribute table-bloat", `${index} bloat`]);
  const { indexId, cause, actions } = findings[`${index} bloat`];
  expect(cause).toContain("temporary tables");
  expect(actions).toMatchObject([{ statement: `REINDEX INDEX pg_catalog.${index};`, blocksWrites: true }]);
  expect(actions[0].operation).toBeUndefined();

  await site.follow(...Object.values(findings));
  expect(await site.found()).toEqual([]);
  expect(await listed()).toEqual([index]);
  expect(
    await it.leafwatch.sql(
      `SELECT kind::text FROM index_events WHERE index_id = ${indexId} AND kind <> 'vacuumed'`,
    ),
  ).toEqual([{ kind: "rebuilt" }]);
});

test("a shared catalog is listed in one database of a cluster", { tags: "long" }, async () => {
  const site = await clinic(it);
  const { database } = site.connection;
  await it.leafwatch.api.changeServer(site.id, {
    databases: { include: [database, "postgres"], exclude: [] },
  });
  await site.run(`DO $$ BEGIN FOR n IN 1..14000 LOOP
    EXECUTE format('CREATE ROLE %I', repeat('r', 55) || n); END LOOP; END $$`);
  const places = async () => {
    await site.examine();
    return it.leafwatch.sql(
      `SELECT database_id, dropped_at FROM indexes WHERE name = 'pg_authid_rolname_index'`,
    );
  };
  const first = await places();
  expect(first).toMatchObject([{ dropped_at: null }]);
  expect(await places()).toEqual(first);
});
