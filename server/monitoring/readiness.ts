import pTimeout from "p-timeout";
import type { Services } from "../platform/feature.ts";
import type { Store } from "../platform/store/store.ts";
import { acceptsWrites } from "./store.ts";

/** Anyone may ask, so a reason is one of a few fixed words. */
export type Readiness =
  { ready: true } | { ready: false; reason: "store-unavailable" | "store-timeout" | "store-read-only" };

const LIMIT_MS = 2000;
/** Later than the answer, so that a hang is reported as one. Then its connection is dropped, and the next try gets another. */
const GIVE_UP_MS = 2 * LIMIT_MS;

const askStore = oneAtATime(({ store }) =>
  acceptsWrites(store, GIVE_UP_MS).then(
    (writable): Readiness => (writable ? { ready: true } : { ready: false, reason: "store-read-only" }),
    (): Readiness => ({ ready: false, reason: "store-unavailable" }),
  ),
);

/** Whether requests can be served now. It never throws, and watched servers have no say in it. */
export function checkReadiness(services: Services): Promise<Readiness> {
  return pTimeout(askStore(services), {
    milliseconds: LIMIT_MS,
    fallback: (): Readiness => ({ ready: false, reason: "store-timeout" }),
  });
}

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
