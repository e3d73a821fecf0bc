import { unquote } from "../../findings/actions/index-names.ts";
import { splitName } from "../../findings/actions/sql-text.ts";
import { covers } from "../../findings/rules/workload/covers.ts";
import { groupBy } from "../../platform/model/grouping.ts";
import { DAY_MS } from "../../platform/model/time.ts";
import type { Queries } from "../../platform/store/store.ts";
import { isReached, type Mentions, readMentions } from "./affected.ts";
import {
  type Change,
  type KnownStatement,
  readEarlierSums,
  readKeptIndexes,
  readKnownStatements,
  readSuggestionsOf,
  readTableNames,
  type Sides,
  type Subjects,
} from "./store.ts";
import { undoOf } from "./undo.ts";

// Chooses the statements that a change is judged by, and those that serve as its control.

const MOST_AFFECTED = 200;
const MOST_CONTROLS = 30;
/** An index that is built this long after the advisor withdrew a suggestion still counts as following it. */
const FOLLOWED_WITHIN_MS = 7 * DAY_MS;

/** Its `tableIds` have the tables that its text names too. */
type Known = KnownStatement & Mentions;

export async function readKnown(db: Queries, databaseId: number): Promise<Known[]> {
  const tables = groupBy(await readTableNames(db, databaseId), ({ name }) => name);
  return (await readKnownStatements(db, databaseId)).map((statement) => {
    const mentions = readMentions(statement.text ?? "");
    const named = [...mentions.names].flatMap((name) => tables.get(name) ?? []).map(({ tableId }) => tableId);
    return { ...statement, ...mentions, tableIds: [...new Set([...statement.tableIds, ...named])] };
  });
}

/** `together` are all the database's changes at that time, this one included. */
export async function chooseSubjects(
  db: Queries,
  change: Change,
  statements: Known[],
  { together, ...sides }: Sides & { together: Change[] },
): Promise<Subjects> {
  const [index, ...partitions] = await readKeptIndexes(db, change.indexId);
  if (!index) return { affected: [], control: [], suggestionId: null, undoStatement: null };
  const suggestions =
    change.change === "created"
      ? await readSuggestionsOf(db, change.tableId, new Date(sides.beganAt.getTime() - FOLLOWED_WITHIN_MS))
      : [];
  const suggestion = suggestions.find(
    (one) => one.indexId === change.indexId || covers({ ...index, isValid: true }, one),
  );
  const helped = new Map(suggestion?.statements.map((one) => [one.queryId, one]));
  const referencedNames = [index, ...partitions].flatMap(({ structure }) =>
    structure.foreignKeys.map(({ quotedReferencedTable }) => unquote(splitName(quotedReferencedTable)[1])),
  );
  const isTied = (one: Pick<Known, "queryId" | "indexIds">): boolean =>
    helped.has(one.queryId) || one.indexIds.includes(change.indexId);
  const isOnTable = (one: Known): boolean =>
    one.tableIds.includes(change.tableId) || isReached(one, referencedNames);
  // Of two indexes that were dropped together, each answers for the statements that it served.
  const droppedIds = together.flatMap((other) => (other.change === "dropped" ? other.indexId : []));
  const isAnothers = (one: Known): boolean =>
    change.change === "dropped" && one.indexIds.some((id) => droppedIds.includes(id));
  const affected = [
    ...statements.filter(isTied),
    ...statements.filter((one) => !isTied(one) && isOnTable(one) && !isAnothers(one)),
  ].slice(0, MOST_AFFECTED);
  const changedTables = new Set(together.map(({ tableId }) => tableId));
  const isControl = (one: Known): boolean =>
    one.tableIds.length > 0 &&
    !isTied(one) &&
    !isOnTable(one) &&
    !one.tableIds.some((id) => changedTables.has(id));
  const control = statements.filter(isControl).slice(0, MOST_CONTROLS);
  const ids = [...affected, ...control].map(({ id }) => id);
  const earlier = await readEarlierSums(db, ids, sides);
  return {
    affected: affected.map(({ id, queryId, isWrite, tableIds, indexIds }) => ({
      ...{ statementId: id, queryId, isWrite, tableIds, earlier: earlier.get(id) ?? null },
      isTied: isTied({ queryId, indexIds }),
      predictedMsPerCall: helped.get(queryId)?.predictedMsPerCall ?? null,
      predictedBlocksPerCall: helped.get(queryId)?.predictedBlocksPerCall ?? null,
    })),
    control: control.map(({ id }) => ({ statementId: id, earlier: earlier.get(id) ?? null })),
    isProvisional: !suggestion && suggestions.length > 0 && index.definition === null,
    suggestionId: suggestion?.id ?? null,
    undoStatement: undoOf(change.change, index, partitions),
  };
}
