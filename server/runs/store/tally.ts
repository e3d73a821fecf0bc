import type { Spent } from "../../clusters/model.ts";
import type { Queries } from "../../platform/store/store.ts";
import type { SkipGroup } from "../model.ts";
import { type Claim, updateHeld } from "./claims.ts";

// What a run has done so far: its counts, its cost, and what it left out.

const EXAMPLE_COUNT = 5;
/** A reason can name its index, so without a limit there could be a group for each index. */
const MOST_GROUPS = 50;

interface Visit {
  name: string;
  skip: Pick<SkipGroup, "kind" | "reason"> | null;
}

export interface IndexVisit extends Visit {
  indexId: number;
}

function costIncrements({ pagesVisited, pagesRead, scanMs, owedUntilMs }: Spent): object {
  return {
    pagesVisited: { increment: pagesVisited },
    pagesRead: { increment: pagesRead },
    scanMs: { increment: scanMs },
    owedUntil: new Date(owedUntilMs),
  };
}

export function addCost(tx: Queries, claim: Claim, cost: Spent): Promise<void> {
  return updateHeld(tx, claim, costIncrements(cost));
}

export async function noteSkips(
  tx: Queries,
  claim: Claim,
  skipped: Visit[],
  isOfTables = false,
): Promise<void> {
  const groups = new Map<string, SkipGroup>();
  for (const { skip, name } of skipped) {
    if (!skip || skip.kind === "unchanged") continue;
    const group = groups.get(skip.reason) ?? { ...skip, count: 0, examples: [] };
    group.count += 1;
    if (group.examples.length < EXAMPLE_COUNT) group.examples.push(name);
    groups.set(skip.reason, group);
  }
  for (const { kind, reason, count, examples } of groups.values()) {
    await tx.$executeRaw`
      WITH same AS (
        UPDATE run_skips SET count = count + ${count}::int, examples = (examples || ${examples}::text[])[:${EXAMPLE_COUNT}::int]
        WHERE run_id = ${claim.id} AND reason = ${reason} AND is_of_tables = ${isOfTables} RETURNING id
      )
      INSERT INTO run_skips (run_id, kind, reason, count, examples, is_of_tables)
      SELECT ${claim.id}, ${kind}, ${reason}, ${count}::int, ${examples}::text[], ${isOfTables}
      WHERE NOT EXISTS (SELECT FROM same)
        AND (SELECT count(*) FROM run_skips WHERE run_id = ${claim.id} AND is_of_tables = ${isOfTables}) < ${MOST_GROUPS}::int`;
  }
}

function counterOf(visits: Visit[]): (...kinds: (string | undefined)[]) => { increment: number } {
  return (...kinds) => ({ increment: visits.filter(({ skip }) => kinds.includes(skip?.kind)).length });
}

export async function countVisits(
  tx: Queries,
  claim: Claim,
  visits: IndexVisit[],
  cost: Spent,
): Promise<void> {
  const of = counterOf(visits);
  await updateHeld(tx, claim, {
    ...costIncrements(cost),
    measuredCount: of(undefined),
    skippedCount: of("error", "limit", "gone"),
    failedCount: of("error"),
    unchangedCount: of("unchanged"),
    postponedCount: of("postponed"),
  });
  await tx.$executeRaw`INSERT INTO run_visits (run_id, index_ids) VALUES (${claim.id}, ${visits.map(({ indexId }) => indexId)}::int[])`;
  await noteSkips(tx, claim, visits);
}

export async function countTableVisits(
  tx: Queries,
  claim: Claim,
  visits: Visit[],
  cost: Spent,
): Promise<void> {
  const of = counterOf(visits);
  await updateHeld(tx, claim, {
    ...costIncrements(cost),
    measuredTableCount: of(undefined),
    skippedTableCount: of("error", "limit", "gone"),
    unchangedTableCount: of("unchanged"),
    postponedTableCount: of("postponed"),
  });
  await noteSkips(tx, claim, visits, true);
}

/** Gives the indexes that earlier attempts have visited. Tables, and databases that refused those attempts, are tried again. */
export async function resumeTally(db: Queries, claim: Claim): Promise<Set<number>> {
  await updateHeld(db, claim, {
    measuredTableCount: 0,
    skippedTableCount: 0,
    unchangedTableCount: 0,
    postponedTableCount: 0,
  });
  await db.runSkip.deleteMany({
    where: { runId: claim.id, OR: [{ kind: "database" }, { isOfTables: true }] },
  });
  const visits = await db.runVisit.findMany({ where: { runId: claim.id } });
  return new Set(visits.flatMap(({ indexIds }) => indexIds));
}

/** When the server's last reads are paid for at its capped rate. */
export async function owedUntilMs(db: Queries, serverId: number): Promise<number> {
  const last = await db.run.findFirst({
    where: { serverId, owedUntil: { not: null } },
    orderBy: { id: "desc" },
  });
  return last?.owedUntil?.getTime() ?? 0;
}
