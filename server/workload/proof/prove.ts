import { clusterIdOf } from "../../clusters/store/servers.ts";
import { defineEvent, type Services } from "../../platform/feature.ts";
import { formatNames } from "../../platform/format/quantities.ts";
import { groupBy } from "../../platform/model/grouping.ts";
import { sumOf } from "../../platform/model/sums.ts";
import type { Queries } from "../../platform/store/store.ts";
import { type Affected, compare, isComplete, LEAST_CALLS, type Series } from "./compare.ts";
import type { StoredProof } from "./model.ts";
import {
  type Change,
  databasesWithOpenProofs,
  lockChanges,
  type Result,
  readGrowth,
  readSeries,
  SIDE_MS,
  type Sides,
  type Subjects,
  saveProof,
  type Watched,
} from "./store.ts";
import { chooseSubjects, readKnown } from "./subjects.ts";

const MOST_OTHER_CHANGES = 20;

export type Regression = Pick<
  StoredProof,
  "indexId" | "database" | "schema" | "name" | "change" | "summary" | "undoStatement"
>;

/** Each is told once, in the transaction that stores that. */
export const regressionsFound = defineEvent<[tx: Queries, serverId: number, regressions: Regression[]]>();

interface Episode extends Sides {
  changes: Change[];
}

/** Changes to one table with too few calls between them are judged as one. Each episode bounds its neighbours' sides. */
function episodesOf(changes: Change[]): Episode[] {
  const episodes: Episode[] = [];
  for (const change of changes) {
    const { beganAt, endedAt } = change;
    const last = episodes.at(-1);
    const until = new Date(endedAt.getTime() + SIDE_MS);
    if (last && (beganAt <= last.endedAt || change.followsAtOnce)) {
      Object.assign(last, { endedAt, until, changes: [...last.changes, change] });
      continue;
    }
    if (last && beganAt < last.until) last.until = beganAt;
    const from = new Date(Math.max(beganAt.getTime() - SIDE_MS, last?.endedAt.getTime() ?? 0));
    episodes.push({ from, beganAt, endedAt, until, changes: [change] });
  }
  return episodes;
}

async function readEvidence(
  db: Queries,
  { affected, control }: Subjects,
  sides: Sides,
): Promise<{ affected: Affected[]; control: Series[] }> {
  if (affected.length === 0) return { affected: [], control: [] };
  const series = await readSeries(
    db,
    [...affected, ...control].map(({ statementId }) => statementId),
    sides,
  );
  const growth = await readGrowth(db, [...new Set(affected.flatMap(({ tableIds }) => tableIds))], sides);
  function seriesOf({ statementId, earlier }: Watched): Series & Pick<Affected, "isLongAverage"> {
    const { before = [], after = [] } = series.get(statementId) ?? {};
    const calls = sumOf(before, (one) => one.calls);
    const isLongAverage = earlier !== null && calls < LEAST_CALLS && earlier.calls > calls;
    return { before: isLongAverage ? [earlier] : before, after, isLongAverage };
  }
  return {
    control: control.map(seriesOf),
    affected: affected.map((one) => ({
      ...{ ...one, ...seriesOf(one) },
      growth: Math.max(1, ...one.tableIds.map((id) => growth.get(id) ?? 1)),
    })),
  };
}

async function judge(
  db: Queries,
  change: Change,
  subjects: Subjects,
  { episode, together, now }: { episode: Episode; together: Change[]; now: Date },
): Promise<{ result: Result; isFinal: boolean }> {
  const evidence = await readEvidence(db, subjects, episode);
  const tableIds = new Set([change.tableId, ...subjects.affected.flatMap((one) => one.tableIds)]);
  const others = together.filter((other) => other !== change && tableIds.has(other.tableId));
  const addsIndex = [change, ...others].some((one) => one.change === "created");
  const isOver = now >= episode.until;
  const comparison = compare({ ...evidence, addsIndex, isOver });
  const names = formatNames(
    others.map((other) => `${other.name} was ${other.change}`),
    3,
  );
  const hasMoved = ["improved", "regressed"].includes(comparison.verdict);
  const isSettled = ({ before, after }: Affected): boolean =>
    isComplete(after) || sumOf(before, ({ calls }) => calls) < LEAST_CALLS;
  return {
    isFinal: isOver || (!subjects.isProvisional && evidence.affected.every(isSettled)),
    result: {
      ...{ ...comparison, suggestionId: subjects.suggestionId, undoStatement: subjects.undoStatement },
      summary: `${comparison.summary}${hasMoved && others.length > 0 ? ` Meanwhile ${names}, which may have a part in this.` : ""}`,
      otherChanges: others
        .slice(0, MOST_OTHER_CHANGES)
        .map(({ indexId, name, change }) => ({ indexId, name, change })),
    },
  };
}

function settledSubjects({ subjects }: Change): Subjects | null {
  return subjects?.isProvisional ? null : subjects;
}

async function proveIn(
  tx: Queries,
  database: { id: number; name: string },
  now: Date,
): Promise<Regression[]> {
  const changes = await lockChanges(tx, database.id, new Date(now.getTime() - 3 * SIDE_MS));
  const statements = changes.some((change) => !settledSubjects(change))
    ? await readKnown(tx, database.id)
    : [];
  const regressions: Regression[] = [];
  for (const episode of [...groupBy(changes, ({ tableId }) => tableId).values()].flatMap(episodesOf)) {
    const open = episode.changes.filter(({ isFinal }) => !isFinal);
    if (open.length === 0) continue;
    const together = changes.filter(
      ({ beganAt, endedAt }) => beganAt <= episode.endedAt && endedAt >= episode.beganAt,
    );
    for (const change of open) {
      const subjects =
        settledSubjects(change) ?? (await chooseSubjects(tx, change, statements, { ...episode, together }));
      const { result, isFinal } = await judge(tx, change, subjects, { episode, together, now });
      const isNews = result.verdict === "regressed" && !change.hasAlerted;
      if (isNews) regressions.push({ ...change, ...result, database: database.name });
      await saveProof(tx, { ...change, isFinal, hasAlerted: change.hasAlerted || isNews }, subjects, result);
    }
  }
  return regressions;
}

/** Looks again at each change whose result can still move. It reads only the store. */
export async function proveChanges(tx: Queries, serverId: number, services: Services): Promise<void> {
  for (const database of await databasesWithOpenProofs(tx, await clusterIdOf(tx, serverId))) {
    const regressions = await proveIn(tx, database, new Date());
    if (regressions.length > 0) await regressionsFound.emit(services, tx, serverId, regressions);
  }
}
