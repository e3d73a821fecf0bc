import { beforeAll, beforeEach, expect, onTestFinished, test } from "vitest";
import { PATIENTLY } from "../../../test/leafwatch.ts";
import {
  bloatedDatabase,
  heldInPhase,
  holding,
  indexesOf,
  maintain,
  useOperator,
} from "../../../test/operations.ts";
import { startPgBouncer } from "../../../test/pgbouncer.ts";
import { startStandby } from "../../../test/standby.ts";
import { indexCheck, releaseCheck } from "./access-checks.ts";
import { roomCheck } from "./resource-checks.ts";

const fixture = useOperator({
  settings: {
    max_prepared_transactions: "2",
    archive_mode: "on",
    autovacuum: "on",
    autovacuum_naptime: "1s",
  },
});
let database;
let site;

beforeAll(async () => {
  database = await bloatedDatabase(
    fixture.server,
    "CREATE TABLE rooms (during int4range, note text, EXCLUDE USING gist (during WITH &&))",
    "CREATE TABLE seats (id int PRIMARY KEY, place int UNIQUE DEFERRABLE)",
    "CREATE ROLE stranger LOGIN PASSWORD 'pw'; CREATE ROLE janitor LOGIN PASSWORD 'pw' IN ROLE pg_maintain",
    "CREATE ROLE keeper LOGIN PASSWORD 'pw'; ALTER TABLE t OWNER TO keeper; ALTER TABLE rooms OWNER TO keeper",
  );
});

beforeEach(async () => {
  site ??= await maintain(fixture.leafwatch, database.connection);
});

/** The database goes from the paused `site` to this second login, until the test is over. */
async function takeOver(connection) {
  const settings = { paused: false, databases: { include: [database.connection.database] } };
  const second = await maintain(fixture.leafwatch, connection, {}, settings);
  onTestFinished(() => fixture.leafwatch.api.removeServer(second.serverId));
  return second;
}

const failing = (text) => ({ status: "failed", summary: expect.stringMatching(text) });
const warning = (text) => ({ status: "warning", summary: expect.stringMatching(text) });

async function configure(settings) {
  onTestFinished(() => site.configure({}));
  await site.configure(settings);
}

test("a preview needs no enabling and changes nothing, while a request does need it", async () => {
  await configure({ enabled: false });
  const before = await indexesOf(database);
  const { checks, canStart } = await site.preview("t_k");
  expect(checks.filter(({ status }) => status !== "ok").map(({ topic }) => topic)).toEqual(["enabled"]);
  expect(canStart).toBe(false);
  await expect(site.start("t_k")).rejects.toThrow("Enable maintenance");
  expect(await indexesOf(database)).toEqual(before);
});

test("the right to rebuild, and the right to drop a leftover", async () => {
  await configure({ login: { user: "stranger", password: "pw" } });
  expect(await site.check("t_k", "rights")).toMatchObject({
    ...failing("does not own"),
    fix: expect.stringContaining("GRANT keeper TO stranger;"),
  });
  expect((await site.check("t_k", "rights", { kind: "vacuum" })).status).toBe("failed");
  await configure({ login: { user: "janitor", password: "pw" } });
  expect(await site.check("t_k", "rights")).toMatchObject(failing("could not drop"));
  expect((await site.check("t_k", "rights", { kind: "vacuum" })).status).toBe("ok");
  await configure({ login: { user: "keeper", password: "pw" } });
  expect((await site.preview("t_k")).canStart).toBe(true);
  const toast = (await fixture.leafwatch.indexes(site.serverId)).find(({ schema }) => schema === "pg_toast");
  expect(await site.check(toast.name, "rights")).toMatchObject(failing("superuser"));
  await configure({ login: { user: "keeper", password: "wrong" } });
  expect(await site.check("t_k", "connection")).toMatchObject(failing("maintenance login failed"));
  expect((await site.preview("t_k")).extraDiskBytes).toBe(null);
});

test("a read-only login could rebuild but not drop, and is refused", async () => {
  await database.query("ALTER ROLE keeper SET default_transaction_read_only = on");
  onTestFinished(() => database.query("ALTER ROLE keeper RESET ALL"));
  await configure({ login: { user: "keeper", password: "pw" } });
  expect(await site.check("t_k", "connection")).toMatchObject(failing("read-only"));
});

test("index kinds and releases", async () => {
  expect(await site.check("rooms_during_excl", "index")).toMatchObject(failing("exclusion constraint"));
  expect(await site.check("t_k", "index", { kind: "clean-pending-list" })).toMatchObject(
    failing("not a GIN index"),
  );
  await expect(database.query("CREATE UNIQUE INDEX CONCURRENTLY t_broken ON t ((k % 2))")).rejects.toThrow(
    "unique",
  );
  onTestFinished(() => database.query("DROP INDEX t_broken"));
  await fixture.leafwatch.snapshot(site.serverId);
  expect(await site.check("t_broken", "index")).toMatchObject(failing("invalid"));
  const statusFor = (kind) => (versionNumber) => releaseCheck(kind, { versionNumber, version: "" }).status;
  for (const kind of ["trial-build", "summarize"])
    expect([140_002, 140_003].map(statusFor(kind))).toEqual(["failed", "ok"]);
  expect([130_020, 140_000, 140_003, 140_004, 190_000].map(statusFor("rebuild"))).toEqual([
    "failed",
    "failed",
    "failed",
    "ok",
    "warning",
  ]);
});

test("a unique index is warned of, and a deferrable one refused where its copy would fail valid statements", async () => {
  expect(await site.check("seats_pkey", "index")).toMatchObject(warning("ON CONFLICT"));
  const deferrable = {
    isValid: true,
    isUnique: true,
    quotedName: "seats_place_key",
    structure: { isDeferrable: true, quotedName: "seats_place_key", quotedTable: "seats" },
  };
  expect(indexCheck("rebuild", [deferrable], { versionNumber: 170_010 })).toMatchObject(
    failing("deferrable"),
  );
  // Where it is allowed, the server must bear that out.
  if ((await site.check("seats_place_key", "index")).status === "failed") return;
  await database.query("INSERT INTO seats VALUES (1, 1), (2, 2)");
  const old = await holding(database, "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
  const id = await site.start("seats_place_key");
  await heldInPhase(database, "waiting for old snapshots");
  await database.query("UPDATE seats SET place = place + 1");
  await old.end();
  expect((await site.ended(id)).status).toBe("succeeded");
});

test("a pooler is refused, unless the maintenance login goes past it", async () => {
  const pooler = await startPgBouncer(database.connection);
  onTestFinished(pooler.stop);
  const pooled = await takeOver(pooler.connection);
  expect(await pooled.run("t_k")).toMatchObject({
    status: "refused",
    reason: expect.stringContaining("direct connection"),
  });
  const { user, password, port } = database.connection;
  await pooled.configure({ login: { user, password, port } });
  expect((await pooled.run("t_k")).status).toBe("succeeded");
});

test("old transactions, prepared ones too, but not those of another database", async () => {
  await configure({ limits: { maxTransactionSeconds: 0.1 } });
  const check = () => site.check("t_k", "transactions");
  await holding(fixture.server, "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT pg_sleep(0.2)");
  expect((await check()).status).toBe("ok");
  const old = await holding(database, "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT pg_sleep(0.2)");
  expect(await check()).toMatchObject(failing(`would wait for session ${old.pid} .*idle in transaction`));
  expect(await site.check("t_k", "transactions", { kind: "vacuum" })).toMatchObject(
    warning("must keep the rows"),
  );
  await old.query("INSERT INTO t VALUES (0); PREPARE TRANSACTION 'forgotten'");
  onTestFinished(() => database.query("ROLLBACK PREPARED 'forgotten'"));
  await expect.poll(check, PATIENTLY).toMatchObject(failing("a prepared transaction \\('forgotten'"));
});

test("other maintenance on the table", async () => {
  const other = await holding(database, "BEGIN; ANALYZE t");
  expect(await site.check("t_k", "maintenance")).toMatchObject(
    failing(`session ${other.pid} .* ShareUpdateExclusiveLock`),
  );
  await other.query("LOCK t");
  expect((await site.preview("t_k")).canStart).toBe(false);
});

test("a VACUUM for a TOAST index minds the table that it will lock", async () => {
  const [{ name }] = await database.query(
    "SELECT reltoastrelid::regclass::text || '_index' AS name FROM pg_class WHERE oid = 'rooms'::regclass",
  );
  await holding(database, "BEGIN; LOCK rooms IN SHARE UPDATE EXCLUSIVE MODE");
  expect(await site.check(name.replace("pg_toast.", ""), "maintenance", { kind: "vacuum" })).toMatchObject(
    failing("busy"),
  );
});

test("a young autovacuum is made to give way, but not by a login from which its age and purpose are hidden", async () => {
  await database.query(`CREATE TABLE slow WITH (autovacuum_vacuum_cost_delay = 100, autovacuum_vacuum_cost_limit = 1)
    AS SELECT generate_series(1, 30000) AS k; CREATE INDEX slow_k ON slow (k); ALTER TABLE slow OWNER TO keeper`);
  onTestFinished(() => database.query("DROP TABLE slow"));
  await fixture.leafwatch.snapshot(site.serverId);
  await expect
    .poll(() => site.check("slow_k", "maintenance"), PATIENTLY)
    .toMatchObject(warning("will cancel it"));
  const blind = await takeOver({ ...database.connection, user: "keeper", password: "pw" });
  expect(await blind.check("slow_k", "maintenance")).toMatchObject(failing("busy"));
});

test("an archiver that has never been at work has its files counted, or is warned of", async () => {
  await database.query("SELECT pg_switch_wal()");
  await configure({ limits: { maxRetainedWalBytes: 1000 } });
  expect(await site.check("t_k", "wal")).toMatchObject(failing("The archiver holds [\\d.]+ MB"));
  await database.query("GRANT pg_read_all_stats TO keeper");
  onTestFinished(() => database.query("REVOKE pg_read_all_stats FROM keeper"));
  await configure({ login: { user: "keeper", password: "pw" } });
  expect(await site.check("t_k", "wal")).toMatchObject(warning("archiver is hidden"));
});

test("WAL held by a slot or a failing archiver", async () => {
  await database.query("SELECT pg_create_physical_replication_slot('gone_away', true)");
  expect(await site.check("t_k", "wal")).toMatchObject(warning('Inactive slot "gone_away" holds'));
  await configure({ limits: { maxRetainedWalBytes: 1000 } });
  expect(await site.check("t_k", "wal")).toMatchObject(failing("would keep .* more"));
  await database.query("SELECT pg_drop_replication_slot('gone_away')");

  await fixture.server.psql([
    "-c",
    "ALTER SYSTEM SET archive_command = 'false'",
    "-c",
    "SELECT pg_reload_conf(), pg_switch_wal()",
  ]);
  await expect
    .poll(() => site.check("t_k", "wal"), PATIENTLY)
    .toMatchObject(failing("archiver is failing, and holds [\\d.]+ MB"));
});

test("room for the copy where the disk can be seen, and a warning and the size limit where it cannot", async () => {
  expect(await site.check("t_k", "room")).toMatchObject({
    status: "ok",
    summary: expect.stringContaining("are free"),
  });
  await configure({ limits: { minFreeBytes: 2 ** 52 } });
  expect(await site.check("t_k", "room")).toMatchObject(failing("Only .* are free"));
  await database.query("GRANT pg_read_all_stats TO keeper");
  onTestFinished(() => database.query("REVOKE pg_read_all_stats FROM keeper"));
  const login = { user: "keeper", password: "pw" };
  await configure({ login });
  expect(await site.check("t_k", "room")).toMatchObject(warning("cannot see the free disk"));
  await configure({ login, limits: { maxIndexBytes: 8192 } });
  expect(await site.check("t_k", "room")).toMatchObject(failing("the limit is 8 kB"));
});

test("a WAL folder that cannot be seen is a warning", () => {
  const disk = { device: 1, freeBytes: 1000 };
  const needs = { copyBytes: 10, sortBytes: 0, walBytes: 10 };
  const limits = { maxIndexBytes: null, minFreeBytes: 0 };
  expect(roomCheck({ disks: { index: disk, sort: disk, wal: null } }, [], needs, limits)).toMatchObject(
    warning("pg_wal is unknown"),
  );
});

test("a standby is refused, and so is a login that cannot see a standby's lag", async () => {
  const standby = await startStandby(fixture.server, { settings: { max_prepared_transactions: "2" } });
  onTestFinished(standby.stop);
  await standby.catchUp();
  const { user, password } = database.connection;
  await configure({ login: { user, password, port: standby.connection.port } });
  expect(await site.check("t_k", "connection")).toMatchObject(failing("standby"));
  const blind = await takeOver({ ...database.connection, user: "keeper", password: "pw" });
  expect(await blind.check("t_k", "lag")).toMatchObject(failing("hidden"));
});
