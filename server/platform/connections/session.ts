import pg from "pg";
import { errorCode, Problem } from "../model/problem.ts";
import { requestCancel, type TargetClient, type Transport, transportOf } from "./client.ts";
import { connect } from "./connect.ts";
import type { Connection } from "./model.ts";
import { raw, type Sql, sql } from "./sql.ts";

export const LOCK_TIMEOUT_MS = 1000;
const CATALOG_TIMEOUT_MS = 30_000;
/** How long past its own time-out a server may stay silent before we hang up. */
const SILENCE_MS = 10_000;
const CLOSE_WAIT_MS = 2000;

/** One connection to a watched server. Each statement is its own short, read-only transaction. */
export interface Session {
  /**
   * Throws the server's error if only the statement failed, a `Problem` if the connection is gone, and the
   * signal's reason once aborted.
   */
  read<Row>(statement: Sql, timeoutMs?: number): Promise<Row[]>;
}

/** The statement failed, and the session can go on. */
export function isStatementError(error: unknown): error is pg.DatabaseError {
  return error instanceof pg.DatabaseError;
}

/** For `catch`, where the caller can do without what the statement would have told. */
export function nullIfRefused(error: unknown): null {
  if (!isStatementError(error)) throw error;
  return null;
}

export class ConnectionLost extends Problem {
  /** False if it was lost between two statements. */
  readonly wasBusy: boolean;

  constructor(cause: unknown, wasBusy: boolean) {
    super("unavailable", `The connection to the server was lost: ${(cause as Error).message}.`, {
      fix: "Check that the server is up, and try again.",
      cause,
    });
    this.wasBusy = wasBusy;
  }
}

/** pg_stat_statements keeps each statement of a message apart, and from 18 drops a leading comment. So it also ends each of ours. */
export const OWN_MARK = "/* leafwatch */";

/** A semicolon, or what may hold one that ends no statement: a literal, a quoted name, a body or a comment. */
const SEMICOLON_OR_QUOTED = /;|'[^']*'|"[^"]*"|(?<![\w$])(\$(?:[a-z_]\w*)?\$).*?\1|--[^\n]*|\/\*.*?\*\//gis;

export function withMarks({ text }: Sql): Sql {
  return raw(
    `${text.replace(SEMICOLON_OR_QUOTED, (found) => (found === ";" ? ` ${OWN_MARK};` : found))}\n${OWN_MARK}`,
  );
}

/** The statements of one message share one transaction, so these settings end with it, even in a pooler. */
function guarded(statement: Sql, timeoutMs: number): Sql {
  return sql`${raw(OWN_MARK)} SET TRANSACTION ISOLATION LEVEL READ COMMITTED, READ ONLY;
    SET LOCAL search_path = pg_catalog, pg_temp; SET LOCAL lock_timeout = ${LOCK_TIMEOUT_MS};
    SET LOCAL statement_timeout = ${timeoutMs}; SET LOCAL jit = off; SET LOCAL max_parallel_workers_per_gather = 0;
    ${withMarks(statement)}`;
}

/** Without it, the scan of a worker that was killed would run on to its end. */
const WATCH_CLIENT = sql`SET LOCAL client_connection_check_interval = 1000;`;

export function endsSession(error: unknown): boolean {
  // The severity may be translated, so the codes of a shutdown are named too.
  return (
    !isStatementError(error) ||
    /^(FATAL|PANIC)$/.test(error.severity ?? "") ||
    /^(57P|08)/.test(error.code ?? "")
  );
}

async function read<Row>(
  client: TargetClient,
  statement: Sql,
  timeoutMs: number,
  signal?: AbortSignal,
): Promise<Row[]> {
  signal?.throwIfAborted();
  const hangUp = (why: string): void => void client.connection.stream.destroy(new Error(why));
  const giveUp = (why: string): void => void requestCancel(client).then(() => hangUp(why));
  const cancel = (): void => giveUp("cancelled");
  const silence = setTimeout(giveUp, timeoutMs + SILENCE_MS, "it stopped answering");
  signal?.addEventListener("abort", cancel);
  try {
    const results = (await client.query(guarded(statement, timeoutMs).text)) as unknown as pg.QueryResult[];
    return results.at(-1)?.rows ?? [];
  } catch (error) {
    signal?.throwIfAborted();
    throw endsSession(error) ? new ConnectionLost(error, true) : error;
  } finally {
    clearTimeout(silence);
    signal?.removeEventListener("abort", cancel);
  }
}

export interface OpenSession extends Session {
  transport(): Transport;
  /** The fields to override in the connection, to reach the same node again. */
  pinned: Partial<Connection>;
  close(): Promise<void>;
}

/** Some platforms, Windows among them, refuse the setting. */
export function cannotWatchClient(error: unknown): boolean {
  return errorCode(error) === "22023" && String(error).includes("client_connection_check_interval");
}

export async function openSession(connection: Connection, signal?: AbortSignal): Promise<OpenSession> {
  return sessionOn(await connect(connection, signal), signal);
}

export function sessionOn(client: TargetClient, signal?: AbortSignal): OpenSession {
  let loss: Error | null = null;
  client.once("error", (error) => {
    loss = error;
  });
  let watch = WATCH_CLIENT;
  async function readWatched<Row>(statement: Sql, timeoutMs = CATALOG_TIMEOUT_MS): Promise<Row[]> {
    if (loss) throw new ConnectionLost(loss, false);
    try {
      return await read(client, sql`${watch} ${statement}`, timeoutMs, signal);
    } catch (error) {
      if (!cannotWatchClient(error) || watch !== WATCH_CLIENT) throw error;
      watch = sql``;
      return readWatched(statement, timeoutMs);
    }
  }
  return {
    pinned: { host: client.host, port: client.port, otherHosts: [], targetSessionAttrs: "any" },
    read: readWatched,
    transport: () => transportOf(client),
    async close() {
      const giveUp = setTimeout(() => client.connection.stream.destroy(), CLOSE_WAIT_MS);
      await client.end();
      clearTimeout(giveUp);
    },
  };
}

export async function withSession<Result>(
  connection: Connection,
  signal: AbortSignal | undefined,
  work: (session: Session) => Promise<Result>,
): Promise<Result> {
  const session = await openSession(connection, signal);
  try {
    return await work(session);
  } finally {
    await session.close();
  }
}

export async function readOne<Row>(session: Session, statement: Sql, timeoutMs?: number): Promise<Row> {
  const [row] = await session.read<Row>(statement, timeoutMs);
  if (row === undefined) throw new Error("The server returned no row where one was certain.");
  return row;
}
