import * as Prisma from "../../platform/store/prisma.ts";
import { columns, type Versioned } from "../../platform/store/settings-versions.ts";
import type { Queries, Store } from "../../platform/store/store.ts";
import type { FindingChange } from "../model.ts";

// Snoozes and dismissals.

function lockFinding(db: Queries, id: number): Promise<unknown> {
  return db.$executeRaw`SELECT FROM findings WHERE id = ${id} FOR NO KEY UPDATE`;
}

export const TRIAGE_VERSION: Versioned = {
  settings: (db, id) =>
    db.finding.findUnique({ where: { id }, select: columns("snoozedUntil", "isDismissed", "note") }),
  lock: async (tx, id) => void (await lockFinding(tx, id)),
};

/**
 * Runs `work` in a transaction that has locked all these findings. A diagnosis updates many findings in no fixed
 * order, so waiting for one while holding others could deadlock. It therefore lets go of all before it waits.
 */
export async function withLockedFindings(
  { db }: Store,
  ids: number[],
  work: (tx: Queries) => Promise<void>,
): Promise<void> {
  const wanted = Prisma.sql`SELECT id FROM findings WHERE id = ANY (${ids}::int[])`;
  for (;;) {
    const busy = await db.$transaction(async (tx) => {
      const [skipped] = await tx.$queryRaw<{ id: number }[]>`
        WITH locked AS (${wanted} FOR NO KEY UPDATE SKIP LOCKED) ${wanted} EXCEPT TABLE locked`;
      if (!skipped) await work(tx);
      return skipped;
    });
    if (!busy) return;
    await lockFinding(db, busy.id);
  }
}

export async function saveFindingChange(
  tx: Queries,
  ids: number[],
  change: FindingChange,
  actor: string,
): Promise<void> {
  const note = change.note || null;
  const snoozedUntil = change.state === "snoozed" ? new Date(change.until) : null;
  await tx.finding.updateMany({
    where: { id: { in: ids } },
    data: { snoozedUntil, isDismissed: change.state === "dismissed", note },
  });
  await tx.$executeRaw`INSERT INTO stale_totals (database_id) SELECT DISTINCT database_id FROM findings WHERE id = ANY (${ids}::int[])`;
  const event = {
    at: new Date(),
    kind: change.state === "open" ? "restored" : change.state,
    actor,
    detail: note,
  };
  await tx.findingEvent.createMany({ data: ids.map((findingId) => ({ findingId, ...event })) });
}
