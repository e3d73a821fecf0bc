import { setTimeout as sleep } from "node:timers/promises";
import { errorCode, isProblem } from "../model/problem.ts";
import type { Connection } from "./model.ts";
import { type OpenSession, openSession, type Session } from "./session.ts";
import type { Sql } from "./sql.ts";

/** Asked before each connection, since a password may live for minutes only. */
export type ConnectionSource = () => Promise<Connection>;

/** A standby's two kinds of recovery conflict, and `idle_session_timeout`. */
const PASSING_FAILURES = new Set(["40001", "40P01", "57P05"]);
/** A statement that ran for longer is left to the next run, so as not to delay replay twice. */
const RETRIED_WITHIN_MS = 10_000;
const RETRY_PAUSES_MS = [200, 1000, 3000];

/** The way to one node, with at most one connection open at any time. */
export class Link implements Session {
  readonly #source: ConnectionSource;
  readonly #signal: AbortSignal;
  #open: OpenSession | null = null;
  /** Null is the connection's own. */
  #database: string | null = null;
  /** Of several hosts, the one that answered first. Every database must be read on the same node. */
  #pinned: Partial<Connection> = {};

  /** When the server first answered. A run's time limit leaves out the wait for a paused one to resume. */
  reachedAtMs: number | null = null;

  /** Is given each statement that has failed, and throws or answers in its place. */
  recover: (<Row>(error: unknown, statement: Sql, repeat: () => Promise<Row[]>) => Promise<Row[]>) | null =
    null;

  constructor(source: ConnectionSource, signal: AbortSignal) {
    this.#source = source;
    this.#signal = signal;
  }

  /** The next statement connects there. */
  async use({ name, isEntry }: { name: string; isEntry: boolean }): Promise<void> {
    const database = isEntry ? null : name;
    if (database !== this.#database) await this.close();
    this.#database = database;
  }

  /** A link of its own to the same node and database. */
  another(): Link {
    const link = new Link(this.#source, this.#signal);
    link.#database = this.#database;
    link.#pinned = this.#pinned;
    return link;
  }

  async connect(): Promise<OpenSession> {
    if (this.#open) return this.#open;
    const connection = { ...(await this.#source()), ...this.#pinned };
    this.#open = await openSession(
      { ...connection, database: this.#database ?? connection.database },
      this.#signal,
    );
    this.#pinned = this.#open.pinned;
    this.reachedAtMs ??= Date.now();
    return this.#open;
  }

  read<Row>(statement: Sql, timeoutMs?: number): Promise<Row[]> {
    const { recover } = this;
    const attempt = (): Promise<Row[]> => this.#readPatiently(statement, timeoutMs);
    return recover ? attempt().catch((error: unknown) => recover(error, statement, attempt)) : attempt();
  }

  /** Every statement only reads, so it is safe to repeat. */
  async #readPatiently<Row>(statement: Sql, timeoutMs?: number): Promise<Row[]> {
    for (let retries = 0; ; retries += 1) {
      const sentMs = Date.now();
      try {
        return await (await this.connect()).read<Row>(statement, timeoutMs);
      } catch (error) {
        const pauseMs = RETRY_PAUSES_MS[retries];
        const code = errorCode(isProblem(error) ? error.cause : error);
        const mayRetry = PASSING_FAILURES.has(code ?? "") && Date.now() - sentMs < RETRIED_WITHIN_MS;
        if (pauseMs === undefined || !mayRetry) throw error;
        if (isProblem(error)) await this.close();
        await sleep(pauseMs, undefined, { signal: this.#signal });
      }
    }
  }

  /** The link stays usable. */
  async close(): Promise<void> {
    const open = this.#open;
    this.#open = null;
    await open?.close();
  }
}

export async function withLink<Result>(
  source: ConnectionSource,
  signal: AbortSignal,
  work: (link: Link) => Promise<Result>,
): Promise<Result> {
  const link = new Link(source, signal);
  try {
    return await work(link);
  } finally {
    await link.close();
  }
}
