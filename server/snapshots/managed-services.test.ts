import { readFile } from "node:fs/promises";
import { expect, onTestFinished, test } from "vitest";
import { runCommand } from "../../test/command.ts";
import { clinic, table } from "../../test/findings.ts";
import { PATIENTLY } from "../../test/leafwatch.ts";
import {
  bloatedDatabase,
  GATED,
  heldInPhase,
  holding,
  indexesOf,
  maintain,
  useOperator,
} from "../../test/operations.ts";
import { startPgBouncer } from "../../test/pgbouncer.ts";
import { connectionUrl, startServer } from "../../test/postgres.ts";
import { imitateAurora, startProxy } from "../../test/stand-ins.ts";
import { startStandby } from "../../test/standby.ts";
import { openMaintenanceSession } from "../maintenance/queries/session.ts";

const fixture = useOperator();
const BUILDING = "building index: scanning table";

test("Aurora's writer and reader join, and an index is surely unused only once the reader is watched", async () => {
  const { leafwatch } = fixture;
  const server = await startServer();
  onTestFinished(server.stop);
  const { id, database, connection, run, examine } = await clinic(
    { leafwatch, server },
    { extension: "pgstattuple", thresholds: { unusedDays: 1 } },
  );
  await run(`${table("t", 20000)} CREATE INDEX t_k ON t (k)`, "VACUUM ANALYZE t");
  await imitateAurora(database);
  await database.query(`INSERT INTO aurora_instances (server_id, last_update_timestamp)
    VALUES ('reader', now()), ('removed', now() - interval '1 day')`);
  const reader = await startStandby(server);
  onTestFinished(reader.stop);
  await reader.catchUp();
  // An Aurora reader does not stream.
  await reader.psql(["-c", "ALTER SYSTEM SET primary_conninfo = ''", "-c", "SELECT pg_reload_conf()"]);
  await expect.poll(() => server.query("SELECT FROM pg_stat_replication"), PATIENTLY).toEqual([]);

  async function unused() {
    await examine();
    await leafwatch.sql(
      "UPDATE index_usage SET observed_since = now() - interval '2 days', disturbed_at = NULL",
    );
    return (await examine())["t_k unused"];
  }
  expect(await unused()).toMatchObject({ isSuspected: true, severity: "info" });

  const { id: readerId } = await leafwatch.add({ ...connection, port: reader.connection.port });
  expect(await leafwatch.snapshot(readerId)).toMatchObject({ status: "succeeded" });
  expect(await unused()).toMatchObject({ isSuspected: false });
  for (const serverId of [id, readerId]) {
    expect(await leafwatch.api.getServer(serverId)).toMatchObject({
      report: { connected: true, unread: [] },
      cluster: { members: [{ role: "primary" }, { role: "standby" }] },
    });
  }
  await database.query("DROP INDEX t_k");
  await examine();
  const { status, notChecked } = (await leafwatch.api.getServer(id)).verdict;
  expect([status, notChecked.filter(({ scope }) => scope === "reading")]).toEqual(["ok", []]);
  const scanned = await runCommand(["scan", connectionUrl({ ...connection, port: reader.connection.port })]);
  expect(scanned).toMatchObject({ code: 0, stdout: expect.stringContaining("t_k") });
});

test("an Aurora reader's lag stops one rebuild and refuses the next", async () => {
  const database = await bloatedDatabase(fixture.server, GATED);
  await imitateAurora(database);
  await database.query("INSERT INTO aurora_instances VALUES ('reader')");
  const site = await maintain(fixture.leafwatch, database.connection, { limits: { maxLagSeconds: 5 } });
  expect(await site.check("t_k", "lag")).toMatchObject({
    status: "ok",
    summary: expect.stringContaining("20"),
  });
  expect(await site.run("t_k")).toMatchObject({
    status: "succeeded",
    preview: { steps: [{ walBytes: null }] },
  });

  const gate = await holding(database, "SELECT pg_advisory_lock(-1)");
  const id = await site.start("t_gated");
  await heldInPhase(database, BUILDING);
  await database.query("UPDATE aurora_instances SET replica_lag_in_msec = 9000 WHERE server_id = 'reader'");
  expect(await site.ended(id)).toMatchObject({ status: "stopped", guard: "lag" });
  await gate.end();
  await site.cleaned(id);
  expect(await site.check("t_k", "lag")).toMatchObject({
    status: "failed",
    summary: expect.stringContaining('"reader"'),
  });
  await site.configure({ limits: { maxLagSeconds: null } });
  expect(await site.check("t_k", "lag")).toMatchObject({ status: "failed", fix: "Set maxLagSeconds." });
});

test("a function of Aurora's name outside pg_catalog is never called", async () => {
  const database = await bloatedDatabase(
    fixture.server,
    "CREATE FUNCTION aurora_replica_status() RETURNS SETOF int LANGUAGE plpgsql AS $$ BEGIN RAISE 'called'; END $$",
  );
  const site = await maintain(fixture.leafwatch, database.connection);
  expect((await fixture.leafwatch.api.getServer(site.serverId)).report.unread).toEqual([]);
  expect((await site.check("t_k", "lag")).status).toBe("ok");
});

test("behind a proxy like Neon's, a rebuild runs and can be cancelled", async () => {
  const database = await bloatedDatabase(fixture.server, GATED);
  const site = await maintain(fixture.leafwatch, await startProxy(database.connection));
  expect(await site.run("t_k")).toMatchObject({ status: "succeeded" });
  const before = await indexesOf(database);
  await holding(database, "SELECT pg_advisory_lock(-1)");
  const id = await site.start("t_gated");
  await heldInPhase(database, BUILDING);
  await fixture.leafwatch.api.cancelOperation(id);
  expect(await site.ended(id)).toMatchObject({ status: "cancelled" });
  await site.cleaned(id);
  expect(await indexesOf(database)).toEqual(before);
  // Hanging up would have ended it too, ten seconds later.
  expect(await readFile(fixture.server.logFile, "utf8")).toMatch(
    /due to user request(?:\n.*){1,6}REINDEX INDEX CONCURRENTLY public.t_gated/,
  );
});

test("PgBouncer is no direct connection, with a new backend or an old one, nor behind such a proxy", async () => {
  const { connection } = await fixture.server.createDatabase();
  for (const reach of [(pooled) => pooled, startProxy]) {
    const pooler = await startPgBouncer(connection);
    onTestFinished(pooler.stop);
    const way = await reach(pooler.connection);
    for (const _ of ["new", "old"]) {
      const session = await openMaintenanceSession(way);
      await session.close();
      expect(session.isDirect).toBe(false);
    }
  }
});

test("connect_timeout bounds the wait for a paused server, and a run's time limit leaves that wait out", {
  tags: ["long"],
}, async () => {
  const database = await bloatedDatabase(fixture.server);
  const paused = await startProxy(database.connection, { resumeMs: 6500 });
  const report = await fixture.leafwatch.api.testConnection({
    connection: { ...paused, connectTimeoutSeconds: 1 },
  });
  expect(report).toMatchObject({ connected: false, checks: [{ fix: expect.stringContaining("over 1 s") }] });
  const { id } = await fixture.leafwatch.add(paused, { budget: { timeLimitSeconds: 5 } });
  expect(await fixture.leafwatch.snapshot(id)).toMatchObject({ status: "succeeded", measuredCount: 1 });
});

test("by default, a scan outlasts a resume of 32 seconds", { tags: ["long"] }, async () => {
  const { connection } = await bloatedDatabase(fixture.server);
  const url = connectionUrl(await startProxy(connection, { resumeMs: 32_000 }));
  expect(await runCommand(["scan", url], { PGCONNECT_TIMEOUT: "1" })).toMatchObject({ code: 1 });
  expect(await runCommand(["scan", url])).toMatchObject({ code: 0 });
});

test.each([
  ["ALTER DATABASE %I ALLOW_CONNECTIONS false", "ALLOW_CONNECTIONS"],
  ["ALTER DATABASE %I IS_TEMPLATE true", "template"],
  ["UPDATE pg_database SET datconnlimit = -2 WHERE datname = %L", "invalid"],
])("after %s, a database keeps its indexes and findings, and is not checked", async (statement, reason) => {
  const { leafwatch, server } = fixture;
  const { id, connection, run, found, stored } = await clinic(fixture);
  await run(`${table("t", 20000)} CREATE INDEX t_k ON t (k); CREATE INDEX t_again ON t (k)`);
  const { database: name } = connection;
  await leafwatch.api.changeServer(id, {
    connection: { ...connection, database: "postgres" },
    // A pattern, since a database that is included by its exact name counts in any case.
    databases: { include: [`?${name.slice(1)}`], exclude: [] },
  });
  expect(await found()).toHaveLength(1);
  await server.query(statement.replace("%I", `"${name}"`).replace("%L", `'${name}'`));
  await leafwatch.snapshot(id);
  expect(await stored()).toHaveLength(1);
  expect(await leafwatch.indexes(id)).toMatchObject([{ droppedAt: null }, { droppedAt: null }]);
  expect(await leafwatch.databases(id)).toContainEqual(
    expect.objectContaining({ name, isWatched: true, problem: expect.stringContaining(reason) }),
  );
  expect((await leafwatch.api.getServer(id)).verdict.notChecked).toContainEqual(
    expect.objectContaining({
      scope: "database",
      isBlindSpot: true,
      reason: expect.stringContaining(reason),
    }),
  );
});

test("templates, a service's own databases and one that was never open raise no warning", async () => {
  const { leafwatch, server } = fixture;
  for (const name of ["rdsadmin", "cloudsqladmin", "azure_maintenance"]) {
    await server.query(`CREATE DATABASE ${name}`);
    await server.query(`REVOKE CONNECT ON DATABASE ${name} FROM PUBLIC`);
  }
  await server.query("CREATE DATABASE archive ALLOW_CONNECTIONS false");
  const { id, connection } = await clinic(fixture);
  const include = [connection.database, "template*", "*admin", "azure_*", "archiv?"];
  await leafwatch.api.changeServer(id, { databases: { include, exclude: [] } });
  expect(await leafwatch.snapshot(id)).toMatchObject({ status: "succeeded" });
  const watched = (await leafwatch.databases(id)).filter(({ isWatched }) => isWatched);
  expect(watched).toMatchObject([{ name: connection.database, problem: null }]);
  expect((await leafwatch.api.getServer(id)).verdict.status).toBe("ok");
});
