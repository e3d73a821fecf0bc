import { expect, onTestFinished, test } from "vitest";
import { PATIENTLY } from "../../../test/leafwatch.ts";
import {
  bloatedDatabase,
  GATED,
  heldInPhase,
  holding,
  indexesOf,
  maintain,
  useOperator,
} from "../../../test/operations.ts";
import { startStandby } from "../../../test/standby.ts";

const fixture = useOperator();
const BUILDING = "building index: scanning table";

/** A rebuild that stands in its build until a guard stops it. */
async function heldRebuild(limits, request = () => ({}), login = async () => null) {
  const database = await bloatedDatabase(fixture.server, GATED);
  const site = await maintain(fixture.leafwatch, database.connection, {
    limits,
    login: await login(database),
  });
  const before = await indexesOf(database);
  const gate = await holding(database, "SELECT pg_advisory_lock(-1)");
  const id = await site.start("t_gated", request());
  // These stop it within a second or so, perhaps before a slow machine has looked.
  if (!limits.maxWaitSeconds && !limits.timeLimitSeconds) await heldInPhase(database, BUILDING);
  async function stopped(guard, reason) {
    expect(await site.ended(id)).toMatchObject({
      status: "stopped",
      guard,
      reason: expect.stringMatching(reason),
    });
    await site.cleaned(id);
    expect(await indexesOf(database)).toEqual(before);
  }
  return { database, site, id, gate, stopped };
}

test("lag on a real standby, in bytes or in seconds, stops one rebuild and refuses the next", async () => {
  const standby = await startStandby(fixture.server, { settings: { wal_receiver_status_interval: "1s" } });
  onTestFinished(standby.stop);
  for (const limits of [{ maxLagBytes: 8_000_000 }, { maxLagSeconds: 2 }]) {
    await standby.query("SELECT pg_wal_replay_resume()");
    await standby.catchUp();
    const { database, site, stopped } = await heldRebuild(limits);
    await standby.query("SELECT pg_wal_replay_pause()");
    await database.query("SELECT pg_logical_emit_message(true, 'filler', repeat('x', 9000000))");
    await stopped("lag", limits.maxLagBytes ? /is [\d.]+ MB behind/ : /is [\d.]+ s behind/);
    expect(await site.run("t_k")).toMatchObject({
      status: "refused",
      reason: expect.stringContaining("behind"),
    });
    const [{ name }] = await database.query("SELECT application_name AS name FROM pg_stat_replication");
    await site.configure({ limits: { ...limits, ignoredStandbys: [`${name.slice(0, 5)}*`] } });
    expect((await site.check("t_k", "lag")).status).toBe("ok");
  }
});

test("a standby that is cut off stops it", { tags: ["long"] }, async () => {
  const standby = await startStandby(fixture.server);
  onTestFinished(standby.stop);
  await standby.catchUp();
  const { stopped } = await heldRebuild({ maxLagSeconds: 2 });
  await standby.psql(["-c", "ALTER SYSTEM SET primary_conninfo = ''", "-c", "SELECT pg_reload_conf()"]);
  await stopped("lag", /not been seen for/);
});

test("it gives way to a build on another table, which waits for its snapshot", async () => {
  const { database, stopped } = await heldRebuild({ maxBlockingSeconds: 0.3 });
  await database.query("CREATE TABLE other (k int)");
  await database.query("CREATE INDEX CONCURRENTLY ON other (k)");
  await stopped("blocking", /had blocked session \d+/);
});

test("a VACUUM holds back no xmin, and is stopped by the other guards alone", async () => {
  const database = await bloatedDatabase(fixture.server);
  await database.query(`UPDATE t SET v = 0; ALTER DATABASE "${database.connection.database}" SET vacuum_cost_delay = 100;
    ALTER DATABASE "${database.connection.database}" SET vacuum_cost_limit = 1`);
  const site = await maintain(fixture.leafwatch, database.connection, {
    limits: { maxXminSeconds: 0.1, timeLimitSeconds: 2 },
  });
  const id = await site.start("t_k", { kind: "vacuum" });
  await expect
    .poll(() => database.query("SELECT FROM pg_stat_progress_vacuum WHERE relid = 't'::regclass"), PATIENTLY)
    .toHaveLength(1);
  await database.query("SELECT txid_current()");
  expect(await site.ended(id)).toMatchObject({ status: "stopped", guard: "time" });
});

test("it gives way to DDL, which then succeeds", async () => {
  const { database, stopped } = await heldRebuild({ maxBlockingSeconds: 0.3 });
  await database.query("ALTER TABLE t ADD COLUMN w int");
  await stopped("blocking", /had blocked session \d+/);
});

test("in a deadlock, the application is not the victim", async () => {
  const database = await bloatedDatabase(fixture.server);
  const site = await maintain(fixture.leafwatch, database.connection, {
    limits: { maxBlockingSeconds: 600 },
  });
  const migration = await holding(database, "SET deadlock_timeout = '20s'; BEGIN; INSERT INTO t VALUES (1)");
  const id = await site.start("t_k");
  await heldInPhase(database, "waiting for writers before build");
  // Past our own backend's one look for a deadlock.
  await expect
    .poll(() => database.query("SELECT FROM pg_locks WHERE waitstart < now() - interval '1.2 s'"), PATIENTLY)
    .toHaveLength(1);
  await migration.query("ALTER TABLE t ADD COLUMN w int; COMMIT");
  expect(await site.ended(id)).toMatchObject({
    guard: "blocking",
    reason: expect.stringContaining("avoid a deadlock"),
  });
});

test("holding back xmin stops it", async () => {
  const { database, stopped } = await heldRebuild({ maxXminSeconds: 0.8 });
  await database.query("SELECT txid_current()");
  await stopped("xmin", /held back the xmin horizon/);
});

test("a long wait stops it, and names the other session", async () => {
  const { gate, stopped } = await heldRebuild({ maxWaitSeconds: 1 });
  await stopped("waiting", new RegExp(`for session ${gate.pid}`));
});

test("the window's end stops it", async () => {
  const { stopped } = await heldRebuild({}, () => ({ stopAt: new Date(Date.now() + 5000).toISOString() }));
  await stopped("window", /window ended/);
});

test("the server enforces the time limit", async () => {
  const { stopped } = await heldRebuild({ timeLimitSeconds: 1.5 });
  await stopped("time", /The server ended it/);
});

test("the pause switch stops it, and refuses others until it is lifted", async () => {
  const { api } = fixture.leafwatch;
  const { site, stopped } = await heldRebuild({});
  await api.setMaintenancePause(true);
  onTestFinished(() => api.setMaintenancePause(false));
  await stopped("pause", /paused by local/);
  await expect(site.start("t_k")).rejects.toThrow("paused");
  await api.setMaintenancePause(false);
  expect((await site.run("t_k")).status).toBe("succeeded");
});

test("a rebuild that can no longer monitor it is stopped, and cleaned up once Leafwatch can log in again", {
  tags: "long",
}, async () => {
  const login = async (database) => {
    await database.query(
      "CREATE ROLE keeper LOGIN PASSWORD 'pw' IN ROLE pg_read_all_stats; ALTER TABLE t OWNER TO keeper",
    );
    return { user: "keeper", password: "pw" };
  };
  const { database, site, id, stopped } = await heldRebuild({}, undefined, login);
  await database.query("ALTER ROLE keeper NOLOGIN");
  await database.query(
    "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = 'keeper' AND query NOT LIKE '%REINDEX%'",
  );
  expect((await site.ended(id)).cleanUp.status).toBe("pending");
  await database.query("ALTER ROLE keeper LOGIN");
  await stopped("watcher", /no longer monitor it.*not permitted to log in/);
});
