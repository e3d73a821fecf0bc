import { Problem } from "../model/problem.ts";
import { lockVersion, readVersion, type Versioned } from "../store/settings-versions.ts";
import type { Queries, Store } from "../store/store.ts";

async function check(
  tx: Queries,
  path: string,
  versioned: Versioned,
  id: number,
  ifMatch: string | null,
): Promise<void> {
  // Locks even without the header, or this save could land between another one's check and its write.
  await lockVersion(tx, path, versioned, id);
  if (ifMatch === null || ifMatch === "*") return;
  // A proxy that compresses may have added W/ or a suffix to the ETag.
  if (ifMatch.includes((await readVersion(tx, versioned, id)).replaceAll('"', ""))) return;
  throw new Problem("precondition-failed", "This was changed after you read it, so nothing was saved.", {
    fix: "Read it again, and repeat your change.",
  });
}

/**
 * The store for one request that saves settings. A handler saves in its first transaction, so that one
 * begins by checking If-Match: check and write are then atomic, and no handler can forget the check.
 */
export function storeForSave(
  store: Store,
  path: string,
  versioned: Versioned,
  id: number,
  ifMatch: string | null,
): Store {
  let isSaved = false;
  async function transaction(work: (tx: Queries) => Promise<unknown>, options?: object): Promise<unknown> {
    const result = await store.db.$transaction(async (tx) => {
      await check(tx, path, versioned, id, ifMatch);
      return work(tx);
    }, options);
    isSaved = true;
    return result;
  }
  const db = new Proxy(store.db, {
    get: (client, name) => (name === "$transaction" && !isSaved ? transaction : Reflect.get(client, name)),
  });
  return { ...store, db };
}
