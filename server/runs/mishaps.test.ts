import { createConnection, createServer } from "node:net";
import { expect, test } from "vitest";
import {
  holdScanOf,
  monitorOf,
  PATIENTLY,
  smallDatabase,
  useLeafwatch,
  writeAndFlush,
} from "../../test/leafwatch.ts";
import { startServer } from "../../test/postgres.ts";
import { openSession } from "../platform/connections/session.ts";
import { sql } from "../platform/connections/sql.ts";

const it = useLeafwatch({ settings: { autovacuum: "off" } });

/** Its indexes are built outside shared buffers, so the first scan of each is paced. */
async function watched(settings, budget, tableCount = 2, loginTo = ({ connection }) => connection) {
  const database = await smallDatabase(it.server, tableCount);
  for (const setting of settings)
    await database.query(`ALTER DATABASE ${database.connection.database} SET ${setting}`);
  const { id } = await it.leafwatch.add(await loginTo(database), { budget: { maxAgeHours: 0, ...budget } });
  return { database, id };
}

test("a pause that outlasts idle_session_timeout costs nothing but a new connection", {
  tags: "long",
}, async () => {
  const { id } = await watched(["idle_session_timeout = '1s'"], { maxMbPerSecond: 0.2 });
  expect(await it.leafwatch.snapshot(id)).toMatchObject({ status: "succeeded", measuredCount: 2 });
});

test("a connection that is killed in a pause fails the run with the cause, and blames no index", {
  tags: "long",
}, async () => {
  const { leafwatch } = it;
  const { database, id } = await watched([], { maxMbPerSecond: 0.1 });
  const run = await leafwatch.api.requestSnapshot(id);
  const inPause = `FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'leafwatch'
    AND state = 'idle' AND query ~ 'pg_get_indexdef' AND state_change < now() - interval '1 s'`;
  await expect
    .poll(() => database.query(`SELECT pg_terminate_backend(pid) ${inPause}`), PATIENTLY)
    .toHaveLength(1);
  expect(await leafwatch.ended(run.id)).toMatchObject({
    status: "failed",
    measuredCount: 1,
    skippedCount: 0,
    error: expect.stringContaining("administrator command"),
  });
});

test("a restart in mid-run keeps what was measured, and the next run reconnects", async ({
  onTestFinished,
}) => {
  const { leafwatch } = it;
  const server = await startServer();
  onTestFinished(server.stop);
  const database = await smallDatabase(server);
  const hold = await holdScanOf(database, "t2_k");
  const { id } = await leafwatch.add(database.connection);
  const run = await leafwatch.api.requestSnapshot(id);
  await hold.reached();
  await server.restart();
  expect(await leafwatch.ended(run.id)).toMatchObject({ status: "failed", measuredCount: 1 });
  await hold.release();
  expect(await leafwatch.snapshot(id)).toMatchObject({ status: "succeeded", measuredCount: 3 });
});

test("a statement ends by itself when its client dies", async () => {
  const { host, port } = it.server.connection;
  const sockets = [];
  const relay = createServer((near) => {
    const far = createConnection(port, host);
    sockets.push(
      near.on("error", () => {}),
      far.on("error", () => {}),
    );
    near.pipe(far).pipe(near);
  });
  await new Promise((resolve) => relay.listen(0, "127.0.0.1", resolve));
  const session = await openSession({ ...it.server.connection, port: relay.address().port });
  const failure = session.read(sql`SELECT pg_sleep(600)`, 600_000).catch((error) => error);
  const sleepers = () =>
    it.server.query("SELECT FROM pg_stat_activity WHERE query ~ 'pg_sleep.600' AND wait_event = 'PgSleep'");
  await expect.poll(sleepers, PATIENTLY).toHaveLength(1);
  for (const socket of sockets) socket.destroy();
  relay.close();
  expect((await failure).message).toMatch(/connection to the server was lost/);
  await expect.poll(sleepers, PATIENTLY).toHaveLength(0);
});

test("the last pause of a run is served by the next", async () => {
  const { leafwatch } = it;
  const { database, id } = await watched([], { maxMbPerSecond: 0.2 }, 1, monitorOf);
  await database.query("DROP EXTENSION leafwatch");
  const first = await leafwatch.snapshot(id);
  const second = await leafwatch.snapshot(id);
  // pgstattuple's reads are counted, and the second run finds the pages in shared buffers.
  expect([first.pagesRead > 50, second.pagesRead, second.pagesVisited]).toEqual([true, 0, 57]);
  const owedMs = (1000 * first.pagesRead) / (0.2 * 128);
  expect(Date.parse(second.finishedAt)).toBeGreaterThanOrEqual(Date.parse(first.startedAt) + owedMs - 10);
});

async function oversize() {
  const onHour = (hours) => new Date(Date.now() + hours * 3_600_000).toISOString().slice(11, 16);
  const fullScanHours = { from: onHour(-1), to: onHour(1), timeZone: "UTC" };
  const made = await watched([], { maxPagesPerRun: 1000, fullScanHours }, 0, monitorOf);
  await made.database.query(`DROP EXTENSION leafwatch; CREATE TABLE big AS SELECT generate_series(1, 25000) AS k;
    CREATE INDEX big_k ON big (k, lpad('', 400))`);
  return made;
}

test("a full scan that fails is paid for, is not begun again that day, and gives way to the estimate", async () => {
  const { leafwatch } = it;
  const { database, id } = await oversize();
  await database.query(`ALTER FUNCTION pgstatindex(regclass) RENAME TO real_scan; CREATE VIEW scan_row AS SELECT * FROM real_scan('big_k');
    CREATE FUNCTION pgstatindex(index regclass) RETURNS SETOF scan_row LANGUAGE plpgsql
    AS $$ BEGIN PERFORM public.real_scan(index), pg_sleep(0.1); RAISE 'the disk gave up'; END $$;
    ALTER EXTENSION pgstattuple ADD FUNCTION pgstatindex(regclass)`);
  const failed = await leafwatch.snapshot(id);
  expect([failed.status, failed.pagesVisited > 1000]).toEqual(["partial", true]);
  expect(await leafwatch.snapshot(id)).toMatchObject({ status: "succeeded", pagesVisited: 0 });
  expect((await leafwatch.index(id, "big_k")).latest.source).toBe("estimate");
});

test("a rebuild ends the wait for the next full scan", async () => {
  const { leafwatch } = it;
  const { database, id } = await oversize();
  await leafwatch.snapshot(id);
  const before = (await leafwatch.index(id, "big_k")).latest;
  await database.query("DELETE FROM big WHERE k > 20000");
  await database.query("REINDEX INDEX big_k");
  await leafwatch.snapshot(id);
  expect((await leafwatch.index(id, "big_k")).latest.sizeBytes / before.sizeBytes).toBeCloseTo(0.8, 1);
});

test("a rebuilt index is not compared with its old file's best state", async () => {
  const { leafwatch, server } = it;
  const database = await server.createDatabase();
  await database.query("CREATE ROLE plain LOGIN PASSWORD 'pw' IN ROLE pg_monitor");
  const { id } = await leafwatch.add({ ...database.connection, user: "plain", password: "pw" });
  for (const change of [
    "CREATE TABLE t AS SELECT g::text AS k FROM generate_series(1, 30000) g; CREATE INDEX t_k ON t (k)",
    "UPDATE t SET k = md5(k)",
  ]) {
    await writeAndFlush(database, change);
    await database.query("REINDEX INDEX t_k");
    await database.query("VACUUM ANALYZE t");
    await leafwatch.snapshot(id);
  }
  expect(await leafwatch.index(id, "t_k")).toMatchObject({
    latest: { source: "estimate" },
    reclaimableBytes: null,
  });
});

test("the walks at a queue's ends stay inside the budget", async () => {
  const { database, id } = await watched([], { maxPagesPerRun: 1000 }, 0);
  await database.query(`CREATE TABLE q AS SELECT generate_series(1, 60000) AS k, lpad('', 100) AS payload;
    CREATE INDEX q_k ON q (k, lpad('', 400)); DELETE FROM q WHERE k NOT BETWEEN 29000 AND 31000`);
  expect((await it.leafwatch.snapshot(id)).pagesVisited).toBeLessThanOrEqual(1000);
  expect((await it.leafwatch.index(id, "q_k")).latest).toMatchObject({
    leftWalkCutShort: true,
    rightWalkCutShort: true,
  });
});

test("a scan that was cut off goes first while its pieces keep, and after that has had its turn", async () => {
  const { leafwatch } = it;
  const { database, id } = await watched([], { maxMbPerSecond: 5 }, 1);
  await database.query(
    "CREATE TABLE big AS SELECT generate_series(1, 30000) AS k; CREATE INDEX big_k ON big (k, lpad('', 400))",
  );
  const hold = await holdScanOf(database, "big_k", { fromBlock: 1 });
  async function measuredBeforeIt() {
    const run = await leafwatch.api.requestSnapshot(id);
    await hold.reached();
    await leafwatch.api.cancelRun(run.id);
    await expect.poll(hold.waiting, PATIENTLY).toEqual([]);
    return (await leafwatch.ended(run.id)).measuredCount;
  }
  expect([await measuredBeforeIt(), await measuredBeforeIt()]).toEqual([0, 0]);
  await leafwatch.sql("UPDATE unfinished_scans SET saved_at = saved_at - interval '3 h'");
  expect(await measuredBeforeIt()).toBe(1);
});
