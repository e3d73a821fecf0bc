import type { Store } from "./store.ts";

/** The work sees the store as it was at its first query, so rows cannot shift between pages. */
export function withFrozenStore<Result>(
  store: Store,
  work: (frozen: Store) => Promise<Result>,
): Promise<Result> {
  return store.db.$transaction(
    async (tx) => {
      await tx.$executeRaw`SET TRANSACTION READ ONLY`;
      return work({ ...store, db: tx as Store["db"] });
    },
    { isolationLevel: "RepeatableRead" },
  );
}
