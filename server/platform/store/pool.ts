import { randomBytes } from "node:crypto";
import { statfsSync } from "node:fs";
import pg from "pg";
import { errorCode, Problem } from "../model/problem.ts";
import { markAsStores } from "./failures.ts";
import { type SqlClient, STORE_SCHEMA } from "./version.ts";

/** The start of `application_name`. Each process adds a random tag. */
export const STORE_APPLICATION = "leafwatch store";
export const WAIT_MS = 20_000;
/** The store ends a transaction whose client has been silent for this long. */
export const IDLE_TRANSACTION_SECONDS = 60;
const POOL_SIZE = 12;
/** With less room than a WAL segment takes, PostgreSQL stops and may not start. */
const FULL_BELOW_BYTES = 17 * 1024 * 1024;

/** A private cluster, with the folder that holds its files. */
export interface PrivateLocation extends pg.ClientConfig {
  folder?: string;
  password(): string;
}
export type StoreLocation = string | PrivateLocation;

/** A server that a full disk has stopped cannot say so itself. */
function fullDisk(folder: string | undefined): Error | null {
  try {
    if (!folder) return null;
    const { bavail, bsize } = statfsSync(folder);
    if (bavail * bsize >= FULL_BELOW_BYTES) return null;
  } catch {
    return null;
  }
  const error = new Error(`PostgreSQL has stopped for lack of room in ${folder}`);
  return Object.assign(error, { code: "53100", severity: "FATAL" });
}

/** Calls a method of node-postgres, which fails through a callback if it is given one, and else a promise. */
function intercept(
  call: (...given: unknown[]) => unknown,
  given: unknown[],
  onError: (error: unknown) => unknown,
): never {
  const callback = given.at(-1);
  if (typeof callback === "function") {
    const wrapped = (error: unknown, result: unknown): unknown => callback(error && onError(error), result);
    return call(...given.with(-1, wrapped)) as never;
  }
  const result = call(...given);
  return (
    result instanceof Promise ? result.catch((error) => Promise.reject(onError(error))) : result
  ) as never;
}

class StoreClient extends pg.Client {
  readonly #folder: string | undefined;

  constructor(config?: Partial<PrivateLocation>) {
    super(config);
    this.#folder = config?.folder;
    // The pool replaces a broken connection by itself, and a query that was using it fails where it ran.
    this.on("error", markAsStores);
    this.connection.on("errorMessage", markAsStores);
  }

  override connect(...given: unknown[]): never {
    return intercept(super.connect.bind(this), given, (error) =>
      markAsStores(fullDisk(this.#folder) ?? error),
    );
  }

  override query(...given: unknown[]): never {
    return intercept(super.query.bind(this) as () => unknown, given, (error) => {
      // After a failover, only a new connection finds the primary.
      if (errorCode(error) === "25006") void this.end();
      return markAsStores(error);
    });
  }
}

function poolConfig(location: StoreLocation): pg.PoolConfig {
  if (typeof location !== "string") return location;
  // Without this, node-postgres reads sslmode=require as verify-full.
  return { connectionString: `${location}${location.includes("?") ? "&" : "?"}uselibpqcompat=true` };
}

export function newPoolName(): string {
  return `${STORE_APPLICATION} ${randomBytes(4).toString("hex")}`;
}

/** What another thread needs for a pool of its own. It takes the same name, so that the store sees one process. */
export interface PoolCopy {
  name: string;
  location: string | (Omit<PrivateLocation, "password"> & { password: string });
}

/** A function cannot pass between threads. */
export function copyPool(location: StoreLocation, name: string): PoolCopy {
  if (typeof location === "string") return { name, location };
  return { name, location: { ...location, password: location.password() } };
}

export function readPoolCopy({ location }: PoolCopy): StoreLocation {
  return typeof location === "string" ? location : { ...location, password: () => location.password };
}

export function createPool(location: StoreLocation, name = newPoolName()): pg.Pool {
  const pool = new pg.Pool({
    ...poolConfig(location),
    Client: StoreClient,
    // One connection stays open, so that `requireOnlyUser` can see this process.
    min: 1,
    max: POOL_SIZE,
    connectionTimeoutMillis: WAIT_MS,
    // Detects a host that has gone without closing the connection.
    keepAlive: true,
    keepAliveInitialDelayMillis: 10_000,
    // Prisma's adapter writes and reads times as if every session were in UTC and ISO style.
    onConnect: (client) =>
      client.query(
        `SET search_path = ${STORE_SCHEMA}; SET timezone = 'UTC'; SET datestyle = 'ISO'; SET jit = off;
        SET idle_in_transaction_session_timeout = '${IDLE_TRANSACTION_SECONDS}s'; SET application_name = '${name}'`,
      ),
  });
  // Each client hears its own errors, but graphile-worker complains of a pool without both listeners.
  return pool.on("error", () => undefined).on("connect", () => undefined);
}

/** Runs `work` on a connection that is closed afterwards, which ends its locks and any open transaction. */
export async function withOwnConnection<Result>(
  pool: pg.Pool,
  work: (client: pg.PoolClient) => Promise<Result>,
  signal?: AbortSignal,
): Promise<Result> {
  const client = await pool.connect();
  const hangUp = (): void => void client.connection.stream.destroy();
  signal?.addEventListener("abort", hangUp);
  try {
    signal?.throwIfAborted();
    return await work(client);
  } finally {
    signal?.removeEventListener("abort", hangUp);
    client.release(true);
  }
}

export async function requireOnlyUser(sql: SqlClient): Promise<void> {
  const { rowCount } = await sql.query(
    `SELECT FROM pg_stat_activity WHERE datname = current_database()
       AND starts_with(application_name, $1) 
       AND split_part(application_name, ' +', 1) <> split_part(current_setting('application_name'), ' +', 1)`,
    [STORE_APPLICATION],
  );
  if (rowCount === 0) return;
  throw new Problem("conflict", "Another Leafwatch process is using the store.", {
    fix: "Nothing was changed. Stop every dashboard and worker of this store first.",
  });
}
