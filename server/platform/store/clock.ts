import type pg from "pg";

// Processes that share a store compare each other's times, so all of them go by one clock: the store's.

const SYNC_MS = 1000;

/** Like `Date`, but it asks `now` what time it is. */
function dateGoingBy(now: () => number): DateConstructor {
  const clocked: DateConstructor = new Proxy(Date, {
    construct: (target, given, derived) =>
      Reflect.construct(target, given.length > 0 ? given : [now()], derived === clocked ? target : derived),
    get: (target, name) => (name === "now" ? now : Reflect.get(target, name)),
  });
  return clocked;
}

/**
 * Makes `Date` in this whole process tell the store's time, so that no code can use the machine's by mistake.
 * Between readings it runs on the monotonic clock, which setting the machine's clock does not move.
 */
export async function followStoreClock(pool: pg.Pool): Promise<void> {
  let originMs = performance.timeOrigin;
  async function sync(): Promise<void> {
    const sentMs = performance.now();
    const { rows } = await pool.query("SELECT 1000 * date_part('epoch', clock_timestamp()) AS ms");
    // The store read its clock between question and answer. Moving only as far as that proves keeps a slow answer harmless.
    originMs = Math.min(Math.max(originMs, rows[0].ms - performance.now()), rows[0].ms - sentMs);
  }
  function syncLater(): void {
    if (pool.ending) return;
    // While the store is away, the last reading serves.
    setTimeout(() => sync().then(syncLater, syncLater), SYNC_MS).unref();
  }
  await sync();
  syncLater();
  globalThis.Date = dateGoingBy(() => Math.floor(originMs + performance.now()));
}
