import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect } from "vitest";
import { newServerInput } from "../server/clusters/model.ts";
import { ENDPOINTS, FEATURES } from "../server/features.ts";
import { indexQuery } from "../server/indexes/model.ts";
import { apiOf } from "../server/platform/http/endpoint.ts";
import { LOCAL_ADMIN } from "../server/platform/model/access.ts";
import { openServices } from "../server/platform/services.ts";
import { isActive } from "../server/runs/model.ts";
import { startWorker } from "../server/runs/worker.ts";
import { connectionUrl, startServer } from "./postgres.ts";

/** For `expect.poll`: long enough for a busy machine, since it only has to catch a hang. */
export const PATIENTLY = { timeout: 60_000, interval: 100 };

/** A query costs much less through the socket than over TCP, and a snapshot makes hundreds. */
async function socketUrl(database) {
  const [{ unix_socket_directories: quoted }] = await database.query("SHOW unix_socket_directories");
  return connectionUrl({ ...database.connection, host: quoted.slice(1, -1) });
}

/** The backend in this process, with its store in a new database of a test server. It starts no worker. */
export async function openLeafwatch(
  storeServer,
  { databaseUrl = null, secretKey = null, passwordCommand = null, sending = undefined } = {},
) {
  const dataDir = await mkdtemp(join(tmpdir(), "leafwatch-test-"));
  const url = databaseUrl ?? (await socketUrl(await storeServer.createDatabase()));
  const context = await openServices(
    FEATURES,
    { dataDir, databaseUrl: url, secretKey, passwordCommand, sending },
    () => {},
  );
  context.log.level = "silent";
  const api = apiOf(ENDPOINTS, { ...context, actor: LOCAL_ADMIN });
  let serverCount = 0;

  async function ended(runId) {
    // Light enough to ask often.
    const read = () => context.store.pool.query("SELECT status FROM runs WHERE id = $1", [runId]);
    await expect
      .poll(async () => (await read()).rows.some(isActive), { ...PATIENTLY, interval: 40 })
      .toBe(false);
    return api.getRun(runId);
  }
  const indexes = async (serverId, query = {}) =>
    (await api.listIndexes(indexQuery.parse({ serverId, ...query }))).items;

  return {
    api,
    context,
    dataDir,
    databaseUrl: url,
    /** A second backend on the same store, with the same key. */
    openAnother: async () =>
      openLeafwatch(storeServer, {
        databaseUrl: url,
        secretKey: secretKey ?? (await readFile(join(dataDir, "secret.key"), "utf8")).trim(),
      }),
    ended,
    indexes,
    /** Unless told otherwise: paused, so that a test decides when snapshots happen; one database; no deferring. */
    add: (connection, settings = {}) =>
      api.addServer(
        newServerInput.parse({
          name: `server ${++serverCount}`,
          connection,
          paused: true,
          databases: { include: [connection.database] },
          budget: { maxAgeHours: 0 },
          ...settings,
        }),
      ),
    snapshot: async (serverId, request = undefined) =>
      ended((await api.requestSnapshot(serverId, request)).id),
    index: async (serverId, name) => (await indexes(serverId)).find((index) => index.name === name),
    points: async (indexId) => (await api.getHistory(indexId, { maxPoints: 400 })).points,
    databases: async (serverId) => (await api.listDatabases(serverId, { limit: 100, offset: 0 })).items,
    sql: async (text, values = []) => (await context.store.pool.query(text, values)).rows,
    close: () => context.close().then(() => rm(dataDir, { recursive: true })),
  };
}

/** Indexes `t1_k`, `t2_k` … on tables of 20,000 rows, in a new database with both extensions. */
export async function smallDatabase(server, tableCount = 3) {
  const database = await server.createDatabase();
  await database.query("CREATE EXTENSION leafwatch; CREATE EXTENSION pgstattuple");
  for (let n = 1; n <= tableCount; n += 1) {
    await database.query(`CREATE TABLE t${n} WITH (autovacuum_enabled = off) AS SELECT generate_series(1, 20000) AS k;
      CREATE INDEX t${n}_k ON t${n} (k)`);
  }
  return database;
}

let monitorCount = 0;

/** A new role with only pg_monitor, which may read no table. */
export async function monitorOf(database) {
  const user = `monitor_${++monitorCount}`;
  await database.query(`CREATE ROLE ${user} LOGIN PASSWORD 'pw' IN ROLE pg_monitor`);
  return { ...database.connection, user, password: "pw" };
}

/**
 * Makes the real scan of one index wait until released, by wrapping the function that snapshots call.
 * `waiting` gives the process ids of the scans that are held.
 */
export async function holdScanOf(database, indexName, { fromBlock = 0 } = {}) {
  await database.query(`
    ALTER FUNCTION leafwatch_btree RENAME TO real_scan;
    CREATE TABLE held AS SELECT; CREATE VIEW scan_row AS SELECT * FROM real_scan('${indexName}');
    CREATE FUNCTION leafwatch_btree(index regclass, sample_pages int, seed bigint, first_block bigint, block_count bigint, table_pages int, edge_pages int)
    RETURNS SETOF scan_row LANGUAGE plpgsql AS $$ BEGIN
      WHILE index = to_regclass('public.${indexName}') AND coalesce(first_block, 0) >= ${fromBlock}
        AND EXISTS (SELECT FROM public.held) LOOP PERFORM pg_sleep(0.05); END LOOP;
      RETURN QUERY SELECT * FROM public.real_scan(index, sample_pages, seed, first_block, block_count, true, table_pages, edge_pages);
    END $$;
    ALTER EXTENSION leafwatch ADD FUNCTION leafwatch_btree`);
  const waiting = async () => {
    const rows = await database.query(`SELECT pid FROM pg_stat_activity WHERE datname = current_database()
      AND application_name = 'leafwatch' AND wait_event = 'PgSleep'`);
    return rows.map(({ pid }) => pid);
  };
  return {
    reached: () => expect.poll(waiting, PATIENTLY).toHaveLength(1),
    waiting,
    release: () => database.query("DELETE FROM held"),
  };
}

export async function leafwatchConnections(database) {
  const rows = await database.query(
    "SELECT FROM pg_stat_activity WHERE datname = current_database() AND query LIKE '/* leafwatch */%'",
  );
  return rows.length;
}

/** A backend with a worker and a server for both store and subjects, for the length of a test file. */
export function useLeafwatch(options = {}) {
  const fixture = {};
  beforeAll(async () => {
    fixture.server = await startServer(options);
    fixture.leafwatch = await openLeafwatch(fixture.server);
    fixture.worker = startWorker(fixture.leafwatch.context);
  });
  afterAll(async () => {
    await fixture.worker?.stop();
    await fixture.leafwatch?.close();
    await fixture.server?.stop();
  });
  return fixture;
}

/** The server counts a session's work when that ends, a moment after its client has left. */
export async function writeAndFlush(database, statements) {
  await database.query(`${statements}; SELECT pg_stat_force_next_flush()`);
}
