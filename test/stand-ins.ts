import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { onTestFinished } from "vitest";

// Makes a real PostgreSQL behave as a managed service is documented to. Catalogs belong to one database, so the
// server's other databases stay as they are.

const ALLOW = "SET allow_system_table_mods = on;";

async function describe(database, name) {
  const [found] = await database.query(
    `SELECT 'VIEW' AS kind, oid::regclass::text AS target, NULL AS arguments, NULL AS result,
       (SELECT string_agg(format('(n + %s)::text::%s AS %I', attnum,
          CASE WHEN atttypid = 'anyarray'::regtype THEN 'text[]' ELSE atttypid::regtype END, attname), ', ' ORDER BY attnum)
        FROM pg_attribute WHERE attrelid = c.oid) AS columns
     FROM pg_class c WHERE relname = $1
     UNION ALL
     SELECT 'FUNCTION', oid::regprocedure::text, pg_get_function_arguments(oid), pg_get_function_result(oid), NULL
     FROM (SELECT * FROM pg_proc WHERE proname = $1 ORDER BY pronargs DESC) AS longest_first`,
    [name],
  );
  return found;
}

/** Takes a view or function of pg_catalog from every role but superusers. Gives the undo. */
export async function revoke(database, name) {
  const { kind, target } = await describe(database, name);
  const object = kind === "VIEW" ? target : `FUNCTION ${target}`;
  await database.query(`REVOKE ALL ON ${object} FROM PUBLIC, pg_monitor`);
  return () => database.query(`GRANT ${kind === "VIEW" ? "SELECT" : "EXECUTE"} ON ${object} TO PUBLIC`);
}

/** Makes a view or function of pg_catalog raise an error whenever it is run, as some do on Aurora. Gives the undo. */
export async function unsupport(database, name) {
  const { kind, target, columns, arguments: parameters, result } = await describe(database, name);
  const raises = `LANGUAGE plpgsql AS $$ BEGIN RAISE feature_not_supported USING message = '${name} is not supported here'; END $$`;
  const create =
    kind === "VIEW"
      ? `CREATE OR REPLACE FUNCTION pg_catalog.refuse_${name}() RETURNS SETOF int ${raises};
         CREATE VIEW pg_catalog.${name} AS SELECT ${columns}
           FROM refuse_${name}() AS n;
         GRANT SELECT ON ${name} TO PUBLIC`
      : `CREATE FUNCTION pg_catalog.${name}(${parameters}) RETURNS ${result} ${raises}`;
  await database.query(`${ALLOW} ALTER ${kind} ${target} RENAME TO real_${name}; ${create}`);
  return () =>
    database.query(`${ALLOW} DROP ${kind} ${target}; ALTER ${kind} real_${name} RENAME TO ${name}`);
}

/** Its instances are the rows of the table `aurora_instances`, which starts with the writer. */
export async function imitateAurora(database) {
  await database.query(`
    CREATE TABLE aurora_instances (server_id text, session_id text DEFAULT gen_random_uuid(),
      replica_lag_in_msec real DEFAULT 20, last_update_timestamp timestamptz DEFAULT now());
    INSERT INTO aurora_instances VALUES ('writer', 'MASTER_SESSION_ID', NULL, NULL);
    CREATE FUNCTION pg_catalog.aurora_replica_status() RETURNS SETOF aurora_instances
      SECURITY DEFINER LANGUAGE sql AS 'TABLE public.aurora_instances'`);
  for (const name of [
    "pg_stat_wal_receiver",
    "pg_current_wal_lsn",
    "pg_current_wal_flush_lsn",
    "pg_last_wal_replay_lsn",
  ])
    await unsupport(database, name);
}

const CANCEL_REQUEST_CODE = 80_877_102;
const BACKEND_KEY_DATA = Buffer.from("K\0\0\0\x0c", "latin1");

/**
 * As Neon's proxy: each client has a backend of its own, and is told a random process id. It loses every cancel
 * request, which is the worst that such a proxy does. `resumeMs` is how long the first connection is kept waiting.
 */
export async function startProxy(connection, { resumeMs = 0 } = {}) {
  let awakeAtMs;
  const sockets = new Set();
  const proxy = createServer(async (client) => {
    sockets.add(client.on("error", () => {}));
    const first = await new Promise((resolve) =>
      client.once("data", (data) => resolve(client.pause() && data)),
    );
    if (first.readInt32BE(4) === CANCEL_REQUEST_CODE) return client.destroy();
    awakeAtMs ??= Date.now() + resumeMs;
    await new Promise((resolve) => setTimeout(resolve, awakeAtMs - Date.now()));
    if (client.destroyed) return;
    const backend = connect(connection.port, connection.host).on("error", () => {});
    let hasKey = false;
    backend.on("data", (data) => {
      const at = hasKey ? -1 : data.indexOf(BACKEND_KEY_DATA);
      if (at >= 0) hasKey = randomBytes(8).copy(data, at + BACKEND_KEY_DATA.length) > 0;
      client.write(data);
    });
    backend.on("close", () => client.end()).write(first);
    client.on("close", () => backend.destroy()).pipe(backend);
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    proxy.close();
    for (const socket of sockets) socket.destroy();
  });
  return { ...connection, host: "127.0.0.1", port: proxy.address().port, sslMode: "disable" };
}

/** Makes the database say that it is of a later major version, such as "19beta2". */
export async function claimVersion(database, version) {
  await database.query(`${ALLOW} ALTER FUNCTION current_setting(text) RENAME TO real_current_setting;
    CREATE FUNCTION pg_catalog.current_setting(text) RETURNS text STABLE LANGUAGE sql AS $$
      SELECT CASE $1 WHEN 'server_version' THEN '${version}'
        WHEN 'server_version_num' THEN '${Number.parseInt(version, 10)}0000' ELSE pg_catalog.real_current_setting($1) END $$`);
}
