import type { Store } from "./store.ts";

/**
 * The work sees the store as it was at its first query, so rows cannot shift between pages.
 * An abort ends its session, which stops the running query and fails every later one.
 */
export async function withConsistentStore<Result>(
  store: Store,
  work: (frozen: Store) => Promise<Result>,
  signal?: AbortSignal,
): Promise<Result> {
  signal?.throwIfAborted();
  async function run(db: Store["db"]): Promise<Result> {
    await db.$executeRaw`SET TRANSACTION READ ONLY`;
    const [{ pid }] = await db.$queryRaw<[{ pid: number }]>`SELECT pg_backend_pid() AS pid`;
    signal?.throwIfAborted();
    let ending: Promise<unknown> | undefined;
    const end = (): void => {
      // If this fails, the work merely runs to its end.
      ending = store.pool.query("SELECT pg_terminate_backend($1)", [pid]).catch(() => undefined);
    };
    signal?.addEventListener("abort", end);
    try {
      return await work({ ...store, db });
    } finally {
      signal?.removeEventListener("abort", end);
      // The connection must not go back to the pool, and to another request, before that.
      await ending;
    }
  }
  return store.db
    .$transaction((tx) => run(tx as Store["db"]), { isolationLevel: "RepeatableRead" })
    .finally(() => signal?.throwIfAborted());
}
