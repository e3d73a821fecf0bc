import { requestCancel, type TargetClient } from "../../platform/connections/client.ts";
import { connect } from "../../platform/connections/connect.ts";
import type { Connection } from "../../platform/connections/model.ts";
import { hasOwnBackend } from "../../platform/connections/own-backend.ts";
import {
  ConnectionLost,
  cannotWatchClient,
  endsSession,
  type OpenSession,
  openSession,
  readOne,
  sessionOn,
  withMarks,
  withSession,
} from "../../platform/connections/session.ts";
import { raw, type Sql, sql } from "../../platform/connections/sql.ts";
import type { Backend, LoginFacts } from "../model/server-state.ts";

/** The two halves of an advisory lock's key. The first is "leaf" in ASCII. */
const [LOCK_CLASS, LOCK_OBJECT] = [0x6c656166, 1];

/**
 * A condition on pg_locks. An advisory lock excludes only within its database, but shows in all. The lease on a private
 * cluster, such as the demo's, has the same key in shared mode.
 */
export const OPERATION_LOCK = sql`locktype = 'advisory' AND mode = 'ExclusiveLock' AND (classid, objid, objsubid) = (${LOCK_CLASS}, ${LOCK_OBJECT}, 2)`;

export const BACKEND_START = sql`extract(epoch FROM backend_start)::text`;

const CANCEL_TIMEOUT_MS = 5000;
/** The server ends the session of a frozen client, which frees its lock and keeps it from sending a late statement. */
const IDLE_TIMEOUT_MS = 15_000;
const KEEP_ALIVE_MS = 2000;

interface TimeOuts {
  statementMs: number;
  lockMs: number;
}

export interface Answer {
  warnings: string[];
  /** Of a script, the last row that any of its statements gave. */
  row: unknown;
}

/** The only connection that changes anything on a watched server. */
export interface MaintenanceSession extends OpenSession {
  login: LoginFacts;
  backend: Backend;
  /** Its backend serves no other client, and ends with the connection. */
  isDirect: boolean;
  /** From now on the server ends the session if this process stops running. `occupy` and `run` imply it. */
  endIfFrozen(): Promise<void>;
  /** Shows every other Leafwatch that this server is taken, until the session ends. */
  occupy(): Promise<void>;
  /** Outside a transaction, as CONCURRENTLY and VACUUM demand. */
  run(statement: string, timeOuts: TimeOuts): Promise<Answer>;
  cancel(): Promise<void>;
  hangUp(): void;
}

const FACTS = sql`SELECT quote_ident(current_user) AS "quotedRole", current_setting('server_version_num')::int AS "versionNumber",
    split_part(current_setting('server_version'), ' ', 1) AS version, current_setting('is_superuser')::bool AS "isSuperuser",
    datid AS "databaseOid", (SELECT pg_has_role(datdba, 'USAGE') FROM pg_database WHERE datname = current_database()) AS "ownsDatabase",
    pg_is_in_recovery() AS "isStandby", current_setting('default_transaction_read_only')::bool AS "isReadOnly",
    pg_has_role('pg_read_all_stats', 'USAGE') AS "readsAllStats", getdatabaseencoding() AS encoding,
    pg_size_bytes(current_setting('maintenance_work_mem')) AS "sortMemoryBytes", pid, ${BACKEND_START} AS "startedAt"
  FROM pg_stat_activity WHERE pid = pg_backend_pid()`;

/**
 * The role's own time-outs would cut a wait short. Keep-alives let the server notice a client whose machine has
 * gone, and VACUUM by hand would not be throttled at all. The search path stays: an index's functions may need it.
 */
function settings({ statementMs, lockMs }: TimeOuts): Sql {
  const values = {
    statement_timeout: Math.ceil(statementMs),
    lock_timeout: Math.ceil(lockMs),
    transaction_timeout: 0,
    idle_session_timeout: IDLE_TIMEOUT_MS,
    // A trial build that fails leaves its transaction open.
    idle_in_transaction_session_timeout: IDLE_TIMEOUT_MS,
    default_transaction_isolation: "read committed",
    client_min_messages: "warning",
    tcp_keepalives_idle: 30,
    tcp_keepalives_interval: 10,
    tcp_keepalives_count: 3,
  };
  return sql`/* leafwatch */ SELECT pg_catalog.set_config(key, value, false) FROM pg_catalog.json_each_text(${JSON.stringify(values)})
      WHERE pg_catalog.current_setting(key, true) IS NOT NULL;
    SELECT pg_catalog.set_config('vacuum_cost_delay', '2ms', false) WHERE pg_catalog.current_setting('vacuum_cost_delay') = '0'`;
}

/** Without it, a server goes on rebuilding after its client has died. */
const WATCH_CLIENT = "/* leafwatch */ SET client_connection_check_interval = 1000";

/** A proxy may drop a cancel request, as when it reaches another of the proxy's machines. */
async function cancelByStatement(connection: Connection, { pid, startedAt }: Backend): Promise<void> {
  const statement = sql`SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE pid = ${pid} AND ${BACKEND_START} = ${startedAt}`;
  // Whoever cancels tries again, and in the end hangs up.
  await withSession(connection, AbortSignal.timeout(CANCEL_TIMEOUT_MS), (other) =>
    other.read(statement),
  ).catch(() => undefined);
}

/** Shows the server that the client is awake, between statements and until the connection ends. */
function keepBusy(client: TargetClient): void {
  const timer = setInterval(() => {
    const { readyForQuery } = client as TargetClient & { readyForQuery: boolean };
    if (readyForQuery) client.query("/* leafwatch */ SELECT").catch(() => undefined);
  }, KEEP_ALIVE_MS).unref();
  client.once("end", () => clearInterval(timer));
}

/** It sets nothing that outlasts a transaction before `endIfFrozen`, `occupy` or `run`, so it is safe to open through a pooler. */
export async function openMaintenanceSession(
  connection: Connection,
  signal?: AbortSignal,
): Promise<MaintenanceSession> {
  const dialledMs = performance.now();
  const client = await connect(connection, signal);
  const session = sessionOn(client);
  const closeAndThrow = async (error: unknown): Promise<never> => {
    await session.close();
    throw error;
  };
  const { pid, startedAt, ...login } = await readOne<LoginFacts & Backend>(session, FACTS).catch(
    closeAndThrow,
  );
  const pinned = { ...connection, ...session.pinned };
  // A pooler hands out a process id of its own, but so does a proxy that pools nothing, such as Neon's.
  const isRelayed = client.processID !== pid;
  const isDirect =
    !isRelayed ||
    (await hasOwnBackend(session, { pid, dialledMs }, () => openSession(pinned, signal)).catch(
      closeAndThrow,
    ));
  let isKeptBusy = false;
  let warnings: string[] = [];
  client.on("notice", ({ message }) => warnings.push(message ?? ""));
  async function endIfFrozen(): Promise<void> {
    await session.read(sql`SELECT set_config('idle_session_timeout', ${String(IDLE_TIMEOUT_MS)}, false)`);
    if (!isKeptBusy) keepBusy(client);
    isKeptBusy = true;
  }
  return {
    ...session,
    login,
    backend: { pid, startedAt },
    isDirect,
    endIfFrozen,
    async occupy() {
      await endIfFrozen();
      await session.read(sql`SELECT pg_try_advisory_lock(${LOCK_CLASS}, ${LOCK_OBJECT})`);
    },
    async run(statement, timeOuts) {
      try {
        await client.query(WATCH_CLIENT).catch((error: unknown) => {
          if (!cannotWatchClient(error)) throw error;
        });
        await client.query(withMarks(settings(timeOuts)).text);
        if (!isKeptBusy) await endIfFrozen();
        warnings = [];
        const results = [await client.query(withMarks(raw(`/* leafwatch */ ${statement}`)).text)].flat();
        return { warnings, row: results.flatMap(({ rows }) => rows).at(-1) };
      } catch (error) {
        throw endsSession(error) ? new ConnectionLost(error, true) : error;
      }
    },
    async cancel() {
      await Promise.all([requestCancel(client), isRelayed && cancelByStatement(pinned, { pid, startedAt })]);
    },
    hangUp: () => void client.connection.stream.destroy(new Error("it did not answer a cancel")),
  };
}
