import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { isUnderWay, operationRequestInput } from "../server/maintenance/model/operation.ts";
import { maintenanceInput } from "../server/maintenance/model/settings.ts";
import { startOperator } from "../server/maintenance/operator.ts";
import { PATIENTLY, useLeafwatch } from "./leafwatch.ts";

/** Four fifths of `t_k` is waste. */
const BLOATED = `CREATE TABLE t (k int, v int) WITH (autovacuum_enabled = off);
  INSERT INTO t SELECT n, n FROM generate_series(1, 30000) AS n; CREATE INDEX t_k ON t (k); DELETE FROM t WHERE k % 5 <> 0`;

/** Building `t_gated` stops at a row with a negative key, while somebody holds the advisory lock of that number. */
export const GATED = `CREATE FUNCTION gate(k int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$
    BEGIN IF k < 0 THEN PERFORM pg_advisory_xact_lock_shared(k); END IF; RETURN k; END $$;
  INSERT INTO t VALUES (-1, 0); CREATE INDEX t_gated ON t (public.gate(k))`;

export async function bloatedDatabase(server, ...more) {
  const database = await server.createDatabase();
  await database.query(["CREATE EXTENSION leafwatch", BLOATED, ...more].join(";"));
  await database.query("VACUUM ANALYZE");
  return database;
}

/** A session that has run these statements, and stays until it is ended or the test is over. */
export async function holding(database, statements, overrides = {}) {
  const client = await database.connect(overrides);
  client.on("error", () => {});
  let ending;
  const end = () => (ending ??= client.end());
  onTestFinished(end);
  await client.query(statements);
  return { pid: client.processID, query: (text) => client.query(text), end };
}

/** Waits until PostgreSQL itself shows the rebuild held up in that phase, and gives its process id. */
export async function heldInPhase(database, phase) {
  let rows;
  const read = async () =>
    (rows =
      await database.query(`SELECT pid, phase FROM pg_stat_progress_create_index p JOIN pg_stat_activity a USING (pid)
      WHERE p.datname = current_database() AND command = 'REINDEX CONCURRENTLY' AND wait_event_type = 'Lock'`));
  await expect.poll(read, PATIENTLY).toMatchObject([{ phase }]);
  return rows[0].pid;
}

export function indexesOf(database, table = "t") {
  return database.query(
    `SELECT c.oid, relname AS name, indisvalid AS "isValid", indisready AS "isReady", relfilenode AS file
     FROM pg_index JOIN pg_class c ON c.oid = indexrelid WHERE indrelid = $1::regclass ORDER BY relname`,
    [table],
  );
}

/** Registers a database, takes a snapshot, and enables maintenance. */
export async function maintain(leafwatch, connection, settings = {}, serverSettings = {}) {
  const { api } = leafwatch;
  const { id: serverId } = await leafwatch.add(connection, serverSettings);
  await leafwatch.snapshot(serverId);
  const configure = (change) =>
    api.setMaintenance(
      serverId,
      maintenanceInput.parse({ enabled: true, ...change, limits: { minFreeBytes: 0, ...change.limits } }),
    );
  await configure(settings);
  const idOf = async (name) =>
    (await leafwatch.indexes(serverId, { search: name })).find((one) => one.name === name).id;
  const start = async (name, request = {}) =>
    (await api.requestOperation(await idOf(name), operationRequestInput.parse(request))).id;
  const preview = async (name, request = {}) =>
    api.previewOperation(await idOf(name), operationRequestInput.parse(request));
  async function ended(operationId) {
    await expect.poll(async () => isUnderWay(await api.getOperation(operationId)), PATIENTLY).toBe(false);
    return api.getOperation(operationId);
  }
  return {
    ...{ serverId, configure, idOf, start, preview, ended },
    run: async (name, request = {}) => ended(await start(name, request)),
    check: async (name, topic, request = {}) =>
      (await preview(name, request)).checks.find((one) => one.topic === topic),
    /** Spares the test the pauses between tries. */
    async cleaned(operationId) {
      const tryNow = async () => {
        await leafwatch.sql(
          "UPDATE operations SET held_until = now() WHERE id = $1 AND held_until < now() + interval '9 s'",
          [operationId],
        );
        return (await api.getOperation(operationId)).cleanUp?.status;
      };
      await expect.poll(tryNow, PATIENTLY).toBe("done");
      return api.getOperation(operationId);
    },
  };
}

/** As `useLeafwatch`, and operations are carried out. */
export function useOperator(options = {}) {
  const fixture = useLeafwatch(options);
  beforeAll(() => {
    fixture.operator = startOperator(fixture.leafwatch.context);
  });
  afterAll(() => fixture.operator?.stop());
  return fixture;
}
