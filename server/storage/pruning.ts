import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { refreshAllTotals } from "../catalog/store/database-totals.ts";
import { daysNotRolledUp, rollUpDay, thinVacuums } from "../history/store/roll-ups.ts";
import { ALL_SERIES, MEASUREMENTS } from "../history/store/series.ts";
import type { Services } from "../platform/feature.ts";
import { describeError, Problem } from "../platform/model/problem.ts";
import { DAY_MS, HOUR_MS } from "../platform/model/time.ts";
import { periodicJob } from "../platform/queue/repeat.ts";
import { deleteExpiredRows, type RetentionRules } from "../platform/store/retention-rules.ts";
import type { Store } from "../platform/store/store.ts";
import {
  dropPartition,
  ensurePartitions,
  listPartitions,
  type Partition,
} from "../platform/store/time-partitions.ts";
import type { Retention } from "./model.ts";
import {
  asOnlyPruner,
  cutoffsAt,
  type PruningState,
  readPruningState,
  readRetention,
  retentionRules,
  savePruningState,
} from "./store/retention.ts";

const POLL_MS = 60_000;
/** By then, what was being stored at midnight has been committed. */
const SETTLING_MS = HOUR_MS;
const RETRY_MS = 10 * 60_000;
const DROP_TRIES = 3;
const DROP_PAUSE_MS = 300;

type Pruner = Pick<Services, "features" | "store" | "log">;

/** The last UTC midnight that has settled. */
function settledMidnightMs(now: Date): number {
  return Math.floor((now.getTime() - SETTLING_MS) / DAY_MS) * DAY_MS;
}

/** Once a day, at once after a change of retention, and a while after a failure. */
function isDue(state: PruningState, retention: Retention, now: Date): boolean {
  if (state.failedAt) return Math.abs(now.getTime() - Date.parse(state.failedAt)) >= RETRY_MS;
  if (!state.finishedAt || !isDeepStrictEqual(state.retention, retention)) return true;
  return settledMidnightMs(new Date(state.finishedAt)) !== settledMidnightMs(now);
}

/** Days are rolled up as they end, long before their snapshots go, so that a long range never has to read those. */
async function rollUpEndedDays({ db }: Store, now: Date, signal: AbortSignal): Promise<void> {
  const { rolledUpUntil } = await readPruningState(db);
  const doneMs = rolledUpUntil ? Date.parse(rolledUpUntil) : 0;
  for (const { from, until } of await listPartitions(db, MEASUREMENTS.table)) {
    const endMs = Math.min(until.getTime(), settledMidnightMs(now));
    for (let dayMs = Math.max(from.getTime(), doneMs); dayMs < endMs; dayMs += DAY_MS) {
      for (const series of ALL_SERIES) await rollUpDay(db, series, new Date(dayMs), signal);
      await savePruningState(db, { rolledUpUntil: new Date(dayMs + DAY_MS).toISOString() });
    }
  }
}

/** Counts again before a week goes, for snapshots that were stored after their day was rolled up. */
async function finishRollUps(
  { db }: Store,
  table: string,
  week: Partition,
  signal: AbortSignal,
): Promise<void> {
  const series = ALL_SERIES.find((one) => one.table === table);
  if (!series) return;
  for (const day of await daysNotRolledUp(db, series, week.from, week.until))
    await rollUpDay(db, series, day, signal);
  if (series === MEASUREMENTS) await thinVacuums(db, week.from, week.until, signal);
}

async function dropWhenFree(store: Store, partition: Partition, signal: AbortSignal): Promise<void> {
  for (let tries = 1; !(await dropPartition(store, partition)); tries += 1) {
    if (tries === DROP_TRIES)
      throw new Problem(
        "conflict",
        `The partition ${partition.name} could not be dropped, as it is in use.`,
        {
          fix: "If no backup or export is running, look for a long transaction in the store.",
        },
      );
    await sleep(DROP_PAUSE_MS, undefined, { signal });
  }
}

/** Oldest first, and it stops at a failure: readers assume that all before the oldest snapshot is rolled up. */
async function dropExpiredPartitions(
  store: Store,
  rules: RetentionRules,
  now: Date,
  signal: AbortSignal,
): Promise<number> {
  let count = 0;
  for (const [table, rule] of Object.entries(rules)) {
    if (!("dropsPartitionsBefore" in rule)) continue;
    for (const partition of await listPartitions(store.db, table)) {
      // Read each time, so that a retention which was shortened by mistake can be put right in mid-round.
      const cutoffs = cutoffsAt(now, await readRetention(store.db));
      if (partition.until > cutoffs[rule.dropsPartitionsBefore]) break;
      await finishRollUps(store, table, partition, signal);
      await dropWhenFree(store, partition, signal);
      count += 1;
    }
  }
  return count;
}

async function prune({ features, store, log }: Pruner, now: Date, signal: AbortSignal): Promise<void> {
  const { db } = store;
  const rules = retentionRules(features);
  const startedMs = Date.now();
  await rollUpEndedDays(store, now, signal);
  const retention = await readRetention(db);
  const partitionCount = await dropExpiredPartitions(store, rules, now, signal);
  const rowCount = await deleteExpiredRows(db, rules, cutoffsAt(now, await readRetention(db)), signal);
  // For a run that lasts beyond the partitions that it made.
  if ((await db.server.count()) > 0) await ensurePartitions(db, now);
  await savePruningState(db, { finishedAt: now.toISOString(), failedAt: null, error: null, retention });
  log.info({ partitionCount, rowCount, durationMs: Date.now() - startedMs }, "The store was pruned.");
}

/** Each step commits by itself and is safe to repeat, so a round that is cut short is simply made again. */
export async function pruneIfDue(pruner: Pruner, now: Date, shutdown: AbortSignal): Promise<void> {
  const { db } = pruner.store;
  const isDueNow = async (): Promise<boolean> =>
    isDue(await readPruningState(db), await readRetention(db), now);
  if (!(await isDueNow())) return;
  await asOnlyPruner(pruner.store, async (lockLost) => {
    const signal = AbortSignal.any([shutdown, lockLost]);
    try {
      // Another process may have finished a round since we asked.
      if (await isDueNow()) await prune(pruner, now, signal);
    } catch (error) {
      if (signal.aborted) return;
      pruner.log.warn({ error: describeError(error) }, "Pruning failed, and will be tried again.");
      await savePruningState(db, { failedAt: now.toISOString(), error: describeError(error) });
    }
  });
}

export const PRUNING_JOBS = [
  periodicJob("Pruning", POLL_MS, (services, stopping) => pruneIfDue(services, new Date(), stopping)),
  periodicJob("Refreshing totals", POLL_MS, ({ store }) => refreshAllTotals(store)),
];
