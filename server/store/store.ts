import { PrismaPg } from "@prisma/adapter-pg";
import pg from "pg";
import { errorCode, Problem } from "../model/problem.ts";
import { type Prisma, PrismaClient } from "./generated/client.ts";
import { migrate, STORE_SCHEMA } from "./migrate.ts";

const POOL_SIZE = 12;
const WAIT_MS = 20_000;
const DEADLOCK_TRIES = 5;

/** The client, or a transaction of it. */
export type Queries = Prisma.TransactionClient;

export interface Store {
  db: PrismaClient;
  /** The same connections, for the queue. */
  pool: pg.Pool;
  close(): Promise<void>;
}

/** For a delete that cascades through rows which a worker may be writing, in an order of its own. */
export async function despiteDeadlocks({ db }: Store, work: (tx: Queries) => Promise<void>): Promise<void> {
  for (let triesLeft = DEADLOCK_TRIES; ; triesLeft -= 1) {
    try {
      return await db.$transaction(work);
    } catch (error) {
      if (errorCode(error) !== "P2034" || triesLeft === 1) throw error;
    }
  }
}

function poolConfig(location: string | pg.ClientConfig): pg.PoolConfig {
  if (typeof location !== "string") return location;
  // Without this, node-postgres reads sslmode=require as verify-full.
  return { connectionString: `${location}${location.includes("?") ? "&" : "?"}uselibpqcompat=true` };
}

/** Connects to the store at a URL or in the private cluster, and brings its schema up to date. */
export async function openStore(location: string | pg.ClientConfig, migrationsDir: string): Promise<Store> {
  const pool = new pg.Pool({
    ...poolConfig(location),
    application_name: "leafwatch store",
    max: POOL_SIZE,
    connectionTimeoutMillis: WAIT_MS,
    // Prisma's adapter writes and reads times as if every session were in UTC and ISO style.
    onConnect: (client) =>
      client.query(
        `SET search_path = ${STORE_SCHEMA}; SET timezone = 'UTC'; SET datestyle = 'ISO'; SET jit = off`,
      ),
  });
  // The pool replaces a broken connection by itself, and a query that was using it fails where it ran.
  pool.on("error", () => undefined).on("connect", (client) => client.on("error", () => undefined));
  try {
    await migrate(pool, migrationsDir);
  } catch (error) {
    await pool.end();
    const { message, code } = error as NodeJS.ErrnoException;
    throw new Problem("unavailable", `The store could not be opened: ${message || code}.`, {
      fix:
        typeof location === "string"
          ? "Check LEAFWATCH_DATABASE_URL: its database must exist, and its role must be able to create schemas there."
          : "Check the free space and permissions of the data folder.",
    });
  }
  const db = new PrismaClient({
    adapter: new PrismaPg(pool, { schema: STORE_SCHEMA }),
    errorFormat: "minimal",
    transactionOptions: { maxWait: WAIT_MS, timeout: 10 * 60_000 },
  });
  return { db, pool, close: () => db.$disconnect().then(() => pool.end()) };
}
