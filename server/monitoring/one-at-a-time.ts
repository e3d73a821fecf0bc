import type { Services } from "../platform/feature.ts";
import type { Store } from "../platform/store/store.ts";

/**
 * Callers that come while a store is being read share that reading, so that they cannot fill its pool. `read` must
 * limit its own time, or a reading that hangs is handed to every later caller.
 */
export function oneAtATime<Result>(
  read: (services: Services) => Promise<Result>,
): (services: Services) => Promise<Result> {
  const underWay = new WeakMap<Store, Promise<Result>>();
  return (services) => {
    const { store } = services;
    const reading = underWay.get(store) ?? read(services).finally(() => underWay.delete(store));
    underWay.set(store, reading);
    return reading;
  };
}
