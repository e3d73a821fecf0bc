import { expect, onTestFinished, test } from "vitest";
import { clinic, INDEXES_ONLY, table } from "../../test/findings.ts";
import { PATIENTLY, useLeafwatch } from "../../test/leafwatch.ts";
import { startServer } from "../../test/postgres.ts";
import { startStandby } from "../../test/standby.ts";
import { serverChangeInput } from "../clusters/model.ts";
import { formatGap } from "../findings/format.ts";

// Ways in which an earlier OK could outlive what it rested on.

const it = useLeafwatch({ settings: { autovacuum: "off" } });
const SCHEMA = `CREATE EXTENSION leafwatch; ${table("t", 20000)} CREATE INDEX t_k ON t (k)`;

async function verdictOf(serverId) {
  const { status, notChecked } = (await it.leafwatch.api.getServer(serverId)).verdict;
  return [status, ...notChecked.map(formatGap)].join("\n");
}

/** A server that connects to one database, and also watches another that has the index `t_k`. */
async function twoDatabases() {
  const { leafwatch, server } = it;
  const { id, connection, run, examine } = await clinic(it);
  await run("CREATE TABLE entry (k int PRIMARY KEY)");
  const other = await server.createDatabase();
  await other.query(SCHEMA);
  const name = other.connection.database;
  const watch = (...names) =>
    leafwatch.api.changeServer(
      id,
      serverChangeInput.parse({ databases: { include: [connection.database, ...names] } }),
    );
  await watch(name);
  await examine();
  expect(await verdictOf(id)).toMatch(/^ok/);
  const { id: indexId } = await leafwatch.index(id, "t_k");
  return {
    ...{ id, indexId, name, other, watch, examine },
    passed: async () => (await leafwatch.api.getIndex(indexId)).checks.passed,
    /** A timing lists the index's database, and judges nothing. */
    time: async (timedId = indexId) => leafwatch.ended((await leafwatch.api.requestTiming(timedId)).id),
  };
}

test("a scan of one index that its database refuses ends the OK, and only a snapshot brings it back", async () => {
  const { id, indexId, name, time, passed, examine } = await twoDatabases();
  await it.server.query(`REVOKE CONNECT ON DATABASE ${name} FROM PUBLIC`);
  const scan = await it.leafwatch.api.requestIndexSnapshot(indexId, {});
  expect((await it.leafwatch.ended(scan.id)).status).toBe("failed");
  expect.soft(await verdictOf(id)).toMatch(/^unknown\nDatabase .*may not connect/);

  await it.leafwatch.snapshot(id);
  await it.server.query(`GRANT CONNECT ON DATABASE ${name} TO PUBLIC`);
  await time();
  expect([await verdictOf(id), await passed()]).toEqual([expect.stringMatching(/^unknown/), []]);
  await examine();
  expect(await verdictOf(id)).toMatch(/^ok/);
});

test("a database whose history breaks is unknown until it has been measured again", async () => {
  const { id, name, time, passed, examine } = await twoDatabases();
  await it.server.query(`DROP DATABASE ${name} WITH (FORCE)`);
  await (await it.server.createDatabase(name)).query(SCHEMA);
  await time();
  expect([await verdictOf(id), await passed()]).toEqual([expect.stringMatching(/^unknown/), []]);
  await examine();
  expect(await verdictOf(id)).toMatch(/^ok/);
});

test("an excluded database passes nothing, nor when it is included again, until a snapshot", async () => {
  const { id, name, watch, time, passed, examine } = await twoDatabases();
  await watch();
  await examine();
  expect.soft(await passed()).toEqual([]);
  await watch(name);
  await time((await it.leafwatch.index(id, "entry_pkey")).id);
  expect(await verdictOf(id)).toMatch(/^unknown/);
  await examine();
  expect(await passed()).toContain("bloat");
});

test("a server whose connection is edited is unknown until a snapshot", async () => {
  const { id, connection, examine } = await clinic(it);
  await examine();
  await it.leafwatch.api.changeServer(id, { connection: { ...connection, password: "wrong" } });
  expect(await verdictOf(id)).toMatch(/^unknown/);
  await it.leafwatch.api.changeServer(id, { connection });
  await examine();
  expect(await verdictOf(id)).toMatch(/^ok/);
});

test("a waiting finding opens only when it is seen again", async () => {
  const { leafwatch, server } = it;
  const { id, name, other, examine } = await twoDatabases();
  await other.query(
    "CREATE TABLE p (k int) PARTITION BY LIST (k); CREATE TABLE p1 PARTITION OF p DEFAULT; CREATE INDEX p_k ON ONLY p (k)",
  );
  const isOpen = async () => "p_k invalid" in (await examine());
  expect(await isOpen()).toBe(false);
  await server.query(`REVOKE CONNECT ON DATABASE ${name} FROM PUBLIC`);
  await leafwatch.sql("UPDATE findings SET waiting_since = waiting_since - interval '3 h'");
  await leafwatch.sql("UPDATE databases SET listed_at = listed_at - interval '3 h' WHERE name = $1", [name]);
  await leafwatch.snapshot(id);
  expect((await leafwatch.api.getServer(id)).verdict.waitingCount).toBe(1);
  await server.query(`GRANT CONNECT ON DATABASE ${name} TO PUBLIC`);
  expect(await isOpen()).toBe(true);
});

test("a postponed index is named, and is a blind spot once its figures are over 8 days old", async () => {
  const { leafwatch } = it;
  const { id, run, examine } = await clinic(it, INDEXES_ONLY);
  const indexes = [1, 2, 3].map((n) => `CREATE INDEX t_${n} ON t (k${n})`);
  await run(`${table("t", 200000, "g AS k1, g AS k2, g AS k3")} ${indexes.join(";")}`, "VACUUM t");
  await examine();
  await leafwatch.api.changeServer(
    id,
    serverChangeInput.parse({ budget: { maxAgeHours: 0, maxPagesPerRun: 1000 } }),
  );
  expect((await leafwatch.snapshot(id)).postponedCount).toBe(2);
  expect.soft(await verdictOf(id)).toMatch(/^ok\n.*2 indexes.*postponed/s);

  await leafwatch.sql("UPDATE index_states SET measured_at = now() - interval '9 days'");
  await examine();
  expect(await verdictOf(id)).toMatch(/^unknown\nBloat.* of 2 indexes.*over 8 days old/);
});

test("a server whose databases are watched through another says so", async () => {
  const { leafwatch } = it;
  const { connection, examine } = await clinic(it);
  await examine();
  const { id } = await leafwatch.add({ ...connection, host: "localhost" });
  await leafwatch.snapshot(id);
  expect(await verdictOf(id)).toMatch(/1 database: Another registered server/);
});

test("a scanned standby that no longer follows its primary is a blind spot", async () => {
  const primary = await startServer();
  onTestFinished(primary.stop);
  await primary.query(SCHEMA);
  const standby = await startStandby(primary);
  onTestFinished(standby.stop);
  await standby.catchUp();
  const { id } = await it.leafwatch.add(standby.connection);
  const seen = () => it.leafwatch.snapshot(id).then(() => verdictOf(id));
  expect(await seen()).toMatch(/^ok/);

  await standby.query("SELECT pg_wal_replay_pause()");
  expect.soft(await seen()).toMatch(/^unknown\n.*paused/);
  await standby.query("SELECT pg_wal_replay_resume()");
  expect(await seen()).toMatch(/^ok/);

  await primary.stop();
  await expect.poll(() => standby.query("SELECT FROM pg_stat_wal_receiver"), PATIENTLY).toEqual([]);
  expect(await seen()).toMatch(/^unknown\n.*not connected to its primary/);
});
