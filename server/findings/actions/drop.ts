import { entriesSignature, type IndexStructure } from "../../catalog/model/structure.ts";
import { DAY_MS } from "../../platform/model/time.ts";
import { type Action, ROUTINE_SQL } from "../model.ts";
import {
  effectiveOptions,
  type FamiliesByTable,
  type Family,
  isPartitionTree,
  keysOf,
  type Member,
  neighbours,
} from "../rules/families.ts";
import { present, type Raised } from "../rules/subject.ts";
import { GENTLE_LOCK } from "./actions.ts";
import { type IndexNode, optionList, recreate, restoreSettings, toTree } from "./index-tree.ts";
import { keyExpression, literal, splitName } from "./sql-text.ts";

/** Statements, or the reason why there are none. */
export type Advice = Pick<Raised, "actions" | "cautions">;

export function noStatement(reason: string): Advice {
  return { actions: [], cautions: [reason] };
}

export const NO_DEFINITION: Advice = noStatement(
  "No statement is given until Leafwatch has read the index's definition, which it cannot do while the table is locked.",
);

export function strongLock(tables: string): string {
  return `ACCESS EXCLUSIVE on ${tables}, briefly. Set lock_timeout first, so that queries do not queue behind it.`;
}

export function dropStatement({
  structure,
  isPartitioned,
}: Pick<IndexNode, "structure" | "isPartitioned">): string {
  const { quotedName, quotedTable, quotedConstraint, tableKind } = structure;
  if (quotedConstraint) return `ALTER TABLE ${quotedTable} DROP CONSTRAINT ${quotedConstraint};`;
  return `DROP INDEX ${isPartitioned || tableKind === "hypertable" ? "" : "CONCURRENTLY "}${quotedName};`;
}

function hasIndex({ oid, isValid }: Member, more = ""): string {
  return `EXISTS (SELECT FROM pg_catalog.pg_index WHERE indexrelid = ${oid}${more} AND ${isValid ? "" : "NOT "}indisvalid)`;
}

/** The name still means the index that was judged, and an invalid one has not been repaired. */
export function isAsJudged(index: Member): string {
  return hasIndex(index, ` AND indexrelid = to_regclass(${literal(index.structure.quotedName)})`);
}

/**
 * Goes by this node's counters, which cannot exceed the sum over all nodes unless there was a new scan. Our own scans
 * excuse only the very count that was read: as a higher limit, they would hide as many real ones after a reset.
 */
function isStillUnused({ root, leaves }: Family): string {
  const counted = root.isPartitioned ? leaves : [root];
  const scanCount = counted.reduce((sum, { usage }) => sum + (usage?.scanCount ?? 0), 0);
  const lastRead = counted.reduce((sum, { primaryScanCount }) => sum + (primaryScanCount ?? 0), 0);
  // Scans that were only likely to be ours restart the idle time, and must keep the drop from running.
  const isOwnCertain = (root.idleMs ?? 0) >= root.thresholds.unusedDays * DAY_MS;
  const scans = `(SELECT sum(pg_stat_get_numscans(oid)) FROM unnest('{${counted.map(({ oid }) => oid)}}'::oid[]) AS oid)`;
  return isOwnCertain && lastRead > scanCount
    ? `(SELECT scans <= ${scanCount} OR scans = ${lastRead} FROM ${scans} AS counted (scans))`
    : `${scans} <= ${scanCount}`;
}

/** The numbers of the columns in one of pg_index's expression trees. */
function columnsIn(tree: string): string {
  return `ARRAY(SELECT (regexp_matches(${tree}::text, ':varattno ([0-9]+)', 'g'))[1]::int2)`;
}

/** No foreign key has been added that can use the index. It tells those as the listing does. */
function servesNoNewKey(family: Family): string {
  const { keys, predicate } = family.root.structure;
  const indexOids = family.members.flatMap(({ oid, isValid }) => (isValid ? oid : []));
  const keyOids = keysOf(family).map(({ oid }) => oid);
  const conditions = present(
    `indexrelid = ANY ('{${indexOids}}'::oid[])`,
    keys[0]?.isExpression ? `conkey && ${columnsIn("indexprs")}` : "indkey[0] = ANY (conkey)",
    predicate !== null && `conkey @> ${columnsIn("indpred")}`,
    // By columns, since a key to a partitioned table has a further row for each partition.
    keyOids.length > 0 &&
      `(conrelid, conkey) NOT IN (SELECT conrelid, conkey FROM pg_catalog.pg_constraint WHERE oid = ANY ('{${keyOids}}'::oid[]))`,
  );
  return `NOT EXISTS (SELECT FROM pg_catalog.pg_index JOIN pg_catalog.pg_constraint ON conrelid = indrelid AND contype = 'f'\n    WHERE ${conditions.join(" AND ")})`;
}

/** TimescaleDB makes a chunk's copy under the same name again, but with the hypertable's settings. */
function restoreCopy(copy: IndexStructure, original: IndexStructure): string[] {
  const { quotedName, quotedTablespace, options } = copy;
  const isMoved = quotedTablespace && ![original.quotedTablespace, "''"].includes(quotedTablespace);
  const isTuned = options.length > 0 && options.join() !== original.options.join();
  return [
    ...(isMoved ? [`ALTER INDEX IF EXISTS ${quotedName} SET TABLESPACE ${quotedTablespace};`] : []),
    ...(isTuned ? [`ALTER INDEX IF EXISTS ${quotedName} SET ${optionList(options)};`] : []),
    ...restoreSettings(copy),
  ];
}

/** What TimescaleDB goes by when it looks for an index's copy on a chunk, or a little less. */
function chunkMatch({ root: { accessMethod, isUnique, structure } }: Family): string {
  const keys = structure.keys.map((key) => ({ ...key, comparison: "" }));
  return `${accessMethod} ${isUnique} ${entriesSignature({ ...structure, keys })}`;
}

/**
 * TimescaleDB drops the first matching index of each chunk, whichever index it was made for, and gives a new
 * chunk one copy for all that match. So one of two such indexes can go only while each chunk has both copies.
 */
function dropFromHypertable(family: Family, byTable: FamiliesByTable, action: Action): Advice {
  const { root, leaves } = family;
  const twins = neighbours(family, byTable).filter((other) => chunkMatch(other) === chunkMatch(family));
  if (twins.length === 0) return { actions: [action], cautions: [] };
  const copiesOf = (one: Family): string[] =>
    one.members
      .map(({ isValid, structure }) =>
        [
          structure.tableOid,
          isValid,
          entriesSignature(structure),
          effectiveOptions(root.accessMethod, structure.options),
        ].join(),
      )
      .sort();
  const unequal = twins.find((twin) => copiesOf(twin).join() !== copiesOf(family).join());
  if (unequal)
    return noStatement(
      `No statement is given: TimescaleDB cannot tell this index's copies from those of ${unequal.root.structure.quotedName}, so dropping either would leave some chunks with neither. In a maintenance window, drop both and recreate one.`,
    );
  const newestChunk = leaves.reduce((oid, { structure }) => Math.max(oid, structure.tableOid), 0);
  const isNewChunk = `SELECT FROM pg_catalog.pg_inherits WHERE inhparent = ${root.structure.tableOid} AND inhrelid > ${newestChunk}`;
  const guard = `DO $$ BEGIN IF EXISTS (${isNewChunk}) THEN RAISE 'A new chunk would lose its only copy.'; END IF; END $$;`;
  const purpose = `${action.purpose} The transaction rolls back if a chunk has been added since the last snapshot.`;
  const statement = ["BEGIN;", action.statement, guard, "COMMIT;"].join("\n");
  return { actions: [{ ...action, purpose, statement }], cautions: [] };
}

function wordsFor(family: Family): Pick<Action, "purpose" | "lock" | "undo"> {
  const { quotedConstraint, tableKind } = family.root.structure;
  const purpose = tableKind.startsWith("distributed")
    ? "Drop the index on the Citus coordinator. This also drops its copies on the shards."
    : "Drop the index.";
  if (tableKind === "hypertable")
    return {
      purpose: "Drop the index. This also drops its copies on the chunks.",
      lock: strongLock("the hypertable and its chunks"),
      undo: "Recreate the index. This blocks writes until it is built.",
    };
  if (isPartitionTree(family))
    return {
      purpose,
      lock: strongLock("the table and its partitions"),
      undo: "Recreate the index, one partition at a time. If partitions have been added since, the index stays invalid and a new finding gives the remaining statements.",
    };
  if (!quotedConstraint) return { purpose, lock: GENTLE_LOCK, undo: "Recreate the index." };
  return {
    purpose: "Drop the constraint that owns the index. The other index enforces the same rule.",
    lock: strongLock("the table"),
    undo: "Recreate the index.",
  };
}

/** An index is never dropped without a complete undo. */
export function drop(family: Family, byTable: FamiliesByTable, ...conditions: string[]): Advice {
  const { structure } = family.root;
  const tree = toTree(family);
  if (!tree) return NO_DEFINITION;
  const chunks = structure.tableKind === "hypertable" ? family.leaves : [];
  const undo = [...recreate(tree), ...chunks.flatMap((copy) => restoreCopy(copy.structure, structure))];
  const action: Action = {
    ...ROUTINE_SQL,
    effect: "drop",
    ...wordsFor(family),
    statement: dropStatement(tree),
    undoStatement: undo.join("\n"),
    precondition: [isAsJudged(family.root), ...conditions].join("\n  AND "),
  };
  return structure.tableKind === "hypertable"
    ? dropFromHypertable(family, byTable, action)
    : { actions: [action], cautions: [] };
}

/** The planner uses the statistics of an index's expressions without scanning it, unless the index is partial. */
function suppliesStatistics({ keys, predicate }: IndexStructure): boolean {
  return predicate === null && keys.some(({ isExpression }) => isExpression);
}

/** A keeper that is the newer index has no statistics on its expressions until the table's next ANALYZE. */
export function dropInFavourOf(keeper: Family, family: Family, byTable: FamiliesByTable): Advice {
  const { oid, structure } = family.root;
  const kept = keeper.byTable.get(structure.tableOid) ?? keeper.root;
  const advice = drop(family, byTable, hasIndex(kept));
  if (!suppliesStatistics(structure) || kept.oid < oid) return advice;
  const actions = advice.actions.map((action) => ({
    ...action,
    purpose: `Run ANALYZE first, so that the other index has statistics on the expression. ${action.purpose}`,
    statement: `ANALYZE ${structure.quotedTable};\n${action.statement}`,
  }));
  return { ...advice, actions };
}

/** For an unused index, which no other replaces. `standIns` serve the foreign keys that it serves. */
export function dropKeepingStatistics(family: Family, standIns: Family[], byTable: FamiliesByTable): Advice {
  const { oid, isPartitioned, structure } = family.root;
  const { keys, quotedName, quotedTable, statisticsTargets } = structure;
  const keepsKeysServed = [servesNoNewKey(family), ...standIns.map(({ root }) => hasIndex(root))];
  const advice = drop(family, byTable, isStillUnused(family), ...keepsKeysServed);
  const [[action], tree] = [advice.actions, toTree(family)];
  if (!action || !tree || !suppliesStatistics(structure)) return advice;
  if (isPartitioned || structure.usesWholeRow)
    return noStatement(
      `No statement is given: the planner may use the statistics on the index's expression, and CREATE STATISTICS cannot replace them ${isPartitioned ? "on partitions that are added later" : "for a whole-row expression"}.`,
    );

  const targets = new Map(statisticsTargets);
  const objects = keys.flatMap(({ isExpression }, at) =>
    isExpression ? { at, name: `${splitName(quotedName)[0]}.expression_${oid}_${at + 1}` } : [],
  );
  const creations = objects.flatMap(({ at, name }) => [
    `CREATE STATISTICS IF NOT EXISTS ${name} ON (${keyExpression(tree.clauses, at)}) FROM ${quotedTable};`,
    ...(targets.has(at + 1) ? [`ALTER STATISTICS ${name} SET STATISTICS ${targets.get(at + 1)};`] : []),
  ]);
  const analyze = `ANALYZE ${quotedTable};`;
  const removals = objects.map(({ name }) => `DROP STATISTICS IF EXISTS ${name};`);
  const kept = {
    ...action,
    purpose: "Keep the planner's statistics on the expression with CREATE STATISTICS, then drop the index.",
    statement: [...creations, analyze, action.statement].join("\n"),
    undoStatement: [action.undoStatement, analyze, ...removals].join("\n"),
  };
  return { ...advice, actions: [kept] };
}
