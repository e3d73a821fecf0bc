import { DAY_MS } from "../../platform/model/time.ts";
import * as Prisma from "../../platform/store/prisma.ts";
import type { Queries } from "../../platform/store/store.ts";
import type { WorkloadWindow } from "../model.ts";

// The time over which a cluster's statements are added up, for the advisor and for every list.

/** Whole days before today, so that a weekly job is always in it. */
export const WINDOW_DAYS = 7;

export function startOfDay(atMs: number): Date {
  return new Date(Math.floor(atMs / DAY_MS) * DAY_MS);
}

/** The server's own counters stand in until a day of history is stored. Null before the first reading. */
export async function readWindow(db: Queries, clusterId: number): Promise<WorkloadWindow | null> {
  const rows = await db.statementReading.findMany({
    where: { server: { clusterId }, readAt: { not: null } },
    select: { firstReadAt: true, countedSince: true, readAt: true },
  });
  if (rows.length === 0) return null;
  const times = (field: keyof (typeof rows)[number]): number[] =>
    rows.flatMap((row) => row[field]?.getTime() ?? []);
  const [firstMs, lastMs] = [Math.min(...times("firstReadAt")), Math.max(...times("readAt"))];
  const until = new Date(lastMs).toISOString();
  if (lastMs - firstMs >= DAY_MS) {
    const sinceMs = Math.max(firstMs, startOfDay(lastMs - WINDOW_DAYS * DAY_MS).getTime());
    return { basis: "recent", since: new Date(sinceMs).toISOString(), until };
  }
  const starts = times("countedSince");
  const since = starts.length === rows.length ? new Date(Math.min(...starts)).toISOString() : null;
  return { basis: "cumulative", since, until };
}

/** The fields of `StatementCounters`, summed over a group of days or samples. */
export const SUMS = Prisma.sql`coalesce(sum(calls), 0) AS calls, coalesce(sum(total_ms), 0) AS "totalMs",
  coalesce(sum(rows), 0) AS rows, coalesce(sum(blocks_hit), 0) AS "blocksHit", coalesce(sum(blocks_read), 0) AS "blocksRead",
  CASE WHEN count(wal_bytes) = count(*) THEN coalesce(sum(wal_bytes), 0) END AS "walBytes"`;

/** A lateral join, `counted`, that gives the statement `s` its counters. */
export function countedIn(window: WorkloadWindow | null): Prisma.Sql {
  const isRecent = window?.basis === "recent";
  const untilMs = window ? Date.parse(window.until) : 0;
  const firstDay = startOfDay(isRecent ? Date.parse(window.since ?? "") : untilMs - DAY_MS);
  return Prisma.sql`LATERAL (SELECT ${SUMS} FROM statement_days
    WHERE statement_id = s.id AND day >= ${firstDay} AND NOT (is_baseline AND ${isRecent})) AS counted`;
}
