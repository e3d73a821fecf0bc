import { mkdtemp, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { startCommand } from "../../../test/command.ts";
import { PATIENTLY } from "../../../test/leafwatch.ts";
import { bloatedDatabase, heldInPhase, holding, indexesOf } from "../../../test/operations.ts";
import { startServer } from "../../../test/postgres.ts";
import { parseLimit } from "./commands.ts";

let server;
let folder;
beforeAll(async () => {
  [server, folder] = await Promise.all([startServer(), mkdtemp(join(tmpdir(), "leafwatch-test-"))]);
});
afterAll(() => Promise.all([server?.stop(), rm(folder, { recursive: true })]));

const start = (database, ...args) =>
  startCommand(["rebuild", database.url, "--limit", "minFreeBytes=0", ...args], {
    LEAFWATCH_DATA_DIR: folder,
  });
const rebuild = (database, ...args) => start(database, ...args).exited;
const WAITING = "waiting for writers before build";

test("without --yes it stops at the preview; with it, it rebuilds, proves the gain and keeps an audit log", async () => {
  const database = await bloatedDatabase(server);
  const before = await indexesOf(database);
  const preview = await rebuild(database, "--index", "PUBLIC.T_K");
  expect(preview).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/Bloat +\d+ kB.*Extra disk.*WAL.*Add --yes/s),
  });
  expect([await indexesOf(database), await readdir(folder)]).toEqual([before, []]);

  const { code, stdout } = await rebuild(database, "--index", "public.t_k", "--yes", "--format", "json");
  const result = JSON.parse(stdout);
  expect([code, result.status, result.reclaimedBytes]).toEqual([0, "succeeded", result.predictedBytes]);
  expect((await indexesOf(database))[0].oid).not.toBe(before[0].oid);
  const log = await readFile(join(folder, "operations/audit.jsonl"), "utf8");
  expect(JSON.parse(log.split("\n")[1])).toMatchObject({
    statement: "REINDEX INDEX CONCURRENTLY public.t_k;",
    outcome: "succeeded",
  });
  expect(log).not.toContain(database.connection.password);
  expect(await readdir(folder)).toEqual(["operations"]);
  expect((await rebuild(database, "--index", "t_k")).stdout).toMatch(
    /based on 1 earlier.*would not make it smaller/s,
  );
});

test("Ctrl-C, even twice, cancels it and waits to clean up", async () => {
  const database = await bloatedDatabase(server);
  const before = await indexesOf(database);
  const writer = await holding(database, "BEGIN; INSERT INTO t VALUES (1)");
  const { child, output, exited } = start(database, "--index", "public.t_k", "--yes");
  await expect
    .poll(() => output.stderr, PATIENTLY)
    .toContain(`${WAITING}: waiting for session ${writer.pid}`);
  child.kill("SIGINT");
  await expect.poll(() => output.stderr, PATIENTLY).toContain("DROP INDEX");
  child.kill("SIGINT");
  await writer.end();
  expect(await exited).toMatchObject({
    code: 130,
    stdout: expect.stringMatching(/Cancelled.*t_k_ccnew was dropped/s),
  });
  expect(await indexesOf(database)).toEqual(before);
});

test("on a terminal, a clean-up that is held up counts its seconds", { tags: "long" }, async () => {
  const database = await bloatedDatabase(server);
  const writer = await holding(database, "BEGIN; INSERT INTO t VALUES (1)");
  const limits = ["--limit", "minFreeBytes=0", "--limit", "maxWaitSeconds=0.1"];
  const { output, exited } = startCommand(["rebuild", database.url, "--index", "t_k", "--yes", ...limits], {
    LEAFWATCH_DATA_DIR: folder,
    NODE_OPTIONS: "--import=data:text/javascript,process.stderr.isTTY=true",
  });
  await expect.poll(() => output.stderr, PATIENTLY).toMatch(/Waiting up to .* to clean up \(\d+ s\)/);
  await writer.end();
  expect((await exited).stdout).toContain("t_k_ccnew was dropped");
});

test("the next command ends the backend of one that has died, and removes its leftover and no other", {
  tags: ["long"],
}, async () => {
  const database = await bloatedDatabase(server);
  const writer = await holding(database, "BEGIN; INSERT INTO t VALUES (1)");
  const { child, output, exited } = start(database, "--index", "public.t_k", "--yes");
  await heldInPhase(database, WAITING);
  await expect.poll(() => output.stderr, PATIENTLY).toContain(WAITING);
  expect((await rebuild(database, "--clean-up")).stdout).toContain("No clean-up is pending");
  child.kill("SIGKILL");
  await exited;
  const stranger = await holding(database, "SET lock_timeout = '3s'");
  await expect(stranger.query("REINDEX INDEX CONCURRENTLY t_k")).rejects.toThrow("lock timeout");
  await writeFile(join(folder, "operations/intents/torn.json"), "{");

  const blocked = await rebuild(database, "--clean-up", "--clean-up-wait", "0");
  expect(blocked).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("Clean-up pending"),
    stderr: expect.stringContaining("torn.json is damaged"),
  });
  await writer.end();
  expect((await rebuild(database, "--index", "public.t_k", "--yes")).code).toBe(0);
  expect((await indexesOf(database)).map(({ name }) => name)).toEqual(["t_k", "t_k_ccnew1"]);
});

/** A command that has ended with its clean-up pending. */
async function leavePending(database) {
  const writer = await holding(database, "BEGIN; INSERT INTO t VALUES (1)");
  const { code, stdout } = await rebuild(
    database,
    "--index",
    "t_k",
    "--yes",
    "--clean-up-wait",
    "0",
    "--limit",
    "maxWaitSeconds=0.1",
  );
  expect([code, stdout]).toEqual([1, expect.stringContaining("Clean-up pending")]);
  await writer.end();
}

test("a clean-up follows a database that was renamed, also from another machine, and ends with one that was dropped", {
  tags: "long",
}, async () => {
  const [renamed, dropped] = [await bloatedDatabase(server), await bloatedDatabase(server)];
  const intents = join(folder, "operations/intents");
  await rm(intents, { recursive: true, force: true });
  await leavePending(renamed);
  const path = join(intents, (await readdir(intents))[0]);
  const file = JSON.parse(await readFile(path, "utf8"));
  await writeFile(path, JSON.stringify({ ...file, server: "elsewhere:1" }));
  await leavePending(dropped);
  await server.query(`DROP DATABASE "${dropped.connection.database}" WITH (FORCE)`);
  expect(await rebuild(server, "--clean-up")).toMatchObject({
    code: 0,
    stdout: "Its database has been dropped.\n",
    stderr: expect.stringContaining("public.t_k on elsewhere:1 is still pending"),
  });

  await writeFile(
    path,
    JSON.stringify({ ...file, owner: { ...file.owner, host: "a container that is gone" } }),
  );
  await server.query(`ALTER DATABASE "${renamed.connection.database}" RENAME TO renamed`);
  await server.query(`CREATE DATABASE "${renamed.connection.database}"`);
  expect(await rebuild(server, "--clean-up")).toMatchObject({
    code: 0,
    stdout: "The leftover public.t_k_ccnew was dropped.\n",
  });
  expect(await readdir(intents)).toEqual([]);
});

test("a name means what it means in SQL, and a refusal changes nothing", async () => {
  const database = await bloatedDatabase(
    server,
    'CREATE INDEX "Mixed" ON t (v); CREATE SCHEMA s; CREATE TABLE s.t (k int); CREATE INDEX t_k ON s.t (k)',
  );
  const before = await indexesOf(database);
  const results = await Promise.all([
    rebuild(database, "--index", "public.Mixed", "--yes"),
    rebuild(database, "--index", "t_k", "--yes"),
    rebuild(database, "--index", "pg_catalog.pg_class_oid_index", "--yes"),
    rebuild(database, "--index", 'public."Mixed"', "--yes", "--limit", "maxIndexBytes=8kB"),
  ]);
  expect(results.map(({ code, stdout }) => [code, stdout])).toEqual(
    [/written public."Mixed"/, /public.t_k or s.t_k/, /system catalog/, /Refused.*limit is 8 kB/].map(
      (text) => [1, expect.stringMatching(text)],
    ),
  );
  expect(await indexesOf(database)).toEqual(before);
});

test("of several indexes, all names are looked up first, and a refusal does not hold up the rest", {
  tags: "long",
}, async () => {
  const database = await bloatedDatabase(
    server,
    "CREATE INDEX t_v ON t (v); ALTER TABLE t ADD EXCLUDE (k WITH =)",
  );
  const before = await indexesOf(database);
  const all = (...names) =>
    rebuild(database, ...names.flatMap((name) => ["--index", name]), "--yes", "--format", "json");
  expect(await all("t_k", "nope")).toMatchObject({
    code: 1,
    stdout: "",
    stderr: expect.stringContaining("no index nope"),
  });
  expect(await indexesOf(database)).toEqual(before);

  const { code, stdout } = await all("t_v", "t_k_excl", "t_k", "PUBLIC.T_V");
  expect([code, ...JSON.parse(stdout).operations.map(({ index, status }) => `${index} ${status}`)]).toEqual([
    ...[1, "public.t_v succeeded", "public.t_k_excl refused", "public.t_k succeeded"],
  ]);
  expect((await indexesOf(database)).map(({ oid }, at) => oid !== before[at].oid)).toEqual([
    true,
    false,
    true,
  ]);
});

test("limits take sizes, seconds and none, and nothing else", () => {
  expect(
    ["maxLagBytes=1.5GB", "maxXminSeconds=none", "ignoredStandbys=a,b*", "maxWaitSeconds=0.5"].reduce(
      (all, text) => parseLimit(text, all),
      {},
    ),
  ).toEqual({
    maxLagBytes: 1.5 * 2 ** 30,
    maxXminSeconds: null,
    ignoredStandbys: ["a", "b*"],
    maxWaitSeconds: 0.5,
  });
  for (const text of [
    "maxLag=1",
    "maxLagBytes=1gb",
    "maxWaitSeconds=1MB",
    "maxWaitSeconds=none",
    "maxLagBytes=-1",
    "toString=1",
  ])
    expect(() => parseLimit(text)).toThrow(/Give|Write/);
});
