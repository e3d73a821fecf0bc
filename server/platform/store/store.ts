import { setFlagsFromString } from "node:v8";
import type pg from "pg";
import { describeError, errorCode, isProblem, Problem } from "../model/problem.ts";
import { storeProblem } from "./failures.ts";
import type { Prisma, PrismaClient } from "./generated/client.ts";
import { copyPool, createPool, newPoolName, type PoolCopy, type StoreLocation, WAIT_MS } from "./pool.ts";
import { STORE_SCHEMA } from "./version.ts";

const DEADLOCK_TRIES = 5;

/** The client, or a transaction of it. */
export type Queries = Prisma.TransactionClient;

export interface Store {
  db: PrismaClient;
  /** The same connections, for the queue. */
  pool: pg.Pool;
  copyPool(): PoolCopy;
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

/** Changes nothing in the store, and connects only at the first query. */
export async function connectStore(location: StoreLocation, name = newPoolName()): Promise<Store> {
  // Prisma compiles queries in WebAssembly. By default V8 optimises that at once, which takes a second of CPU
  // and holds up the process's exit. With this budget it waits until a function is in heavy use.
  setFlagsFromString("--wasm-tiering-budget=1000000000");
  const { StoreAdapter } = await import("./adapter.ts");
  const { PrismaClient } = await import("./generated/client.ts");
  const pool = createPool(location, name);
  const db = new PrismaClient({
    adapter: new StoreAdapter(pool, { schema: STORE_SCHEMA }),
    errorFormat: "minimal",
    transactionOptions: { maxWait: WAIT_MS, timeout: 10 * 60_000 },
  });
  return {
    db,
    pool,
    copyPool: () => copyPool(location, name),
    close: () => db.$disconnect().then(() => pool.end()),
  };
}

/** Why the first use of a store failed. */
export function openingProblem(error: unknown, location: StoreLocation): Problem {
  if (isProblem(error)) return error;
  return (
    storeProblem(error) ??
    new Problem("unavailable", `The store could not be opened: ${describeError(error)}.`, {
      fix:
        typeof location === "string"
          ? "Check LEAFWATCH_DATABASE_URL: its database must exist, and its role must be able to create schemas there."
          : "Check the free space and permissions of the data folder.",
    })
  );
}
