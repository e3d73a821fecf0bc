import type { Store } from "../platform/store/store.ts";

/** Callers that come while a store is being read share that reading, so that they cannot fill its pool. */
export function oneAtATime<Result>(
  read: (store: Store) => Promise<Result>,
): (store: Store) => Promise<Result> {
  const underWay = new WeakMap<Store, Promise<Result>>();
  return (store) => {
    const reading = underWay.get(store) ?? read(store).finally(() => underWay.delete(store));
    underWay.set(store, reading);
    return reading;
  };
}
