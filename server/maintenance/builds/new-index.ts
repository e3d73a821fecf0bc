import type { CatalogIndex, Listing } from "../../catalog/model/listing.ts";
import type { IndexedTable, IndexPart } from "../../catalog/model/new-index.ts";
import { nameIndex, unquote } from "../../findings/actions/index-names.ts";
import { analyzeAfter, writeNewIndex } from "../../findings/actions/new-index.ts";
import { splitName } from "../../findings/actions/sql-text.ts";
import { present } from "../../findings/rules/subject.ts";
import { covers } from "../../findings/rules/workload/covers.ts";
import { formatNames } from "../../platform/format/quantities.ts";
import { hasUnwritableName, UNWRITABLE_NAME } from "../../platform/format/sql-text.ts";
import { groupBy } from "../../platform/model/grouping.ts";
import { sumOf } from "../../platform/model/sums.ts";
import { failed, passed, warned } from "../checks/results.ts";
import type { BuildOrder, SafetyCheck, Step } from "../model/operation.ts";
import type { OperationConnections } from "../operation/connections.ts";
import { costTask, type Task } from "../operation/inspect.ts";
import { sizeOnly } from "../operation/measure.ts";
import type { BuildPlan } from "../operation/plan.ts";
import { readSizes } from "../queries/indexes.ts";
import type { TableNow, TreeTable } from "./new-index-queries.ts";

// The steps that build a suggested index on its table as that is now.

export interface PlannedBuild {
  quotedName: string;
  lock: string;
  /** Empty if the suggestion is out of date. */
  tasks: Task[];
  checks: SafetyCheck[];
}

/** A table that has shrunk by more than this is no longer the one that was advised on. */
const MOST_SHRINK_FACTOR = 4;

function stale(why: string): SafetyCheck {
  return failed("index", `The suggestion is out of date: ${why}.`, "Run the advisor again.");
}

/** Whether an index of the table or of a partition has the suggested keys, be it valid or not. */
function hasKeys(
  existing: CatalogIndex,
  { index }: BuildOrder,
  now: TableNow,
  unorderedKeyCount = 0,
): boolean {
  const { tableOid, quotedTable } = existing.structure;
  return covers(
    { ...existing, isValid: true, definition: now.definitions.get(existing.oid) ?? null },
    {
      ...{ tableOid, unorderedKeyCount, index: { ...index, table: { quotedName: quotedTable } } },
      quotedName: nameIndex(quotedTable, index, new Set()),
    },
  );
}

function findFault(order: BuildOrder, now: TableNow, listing: Listing): SafetyCheck | null {
  const { quotedTable, tableOid } = order;
  const table = listing.tables.find(({ oid }) => oid === tableOid);
  if (!table || now.tree[0]?.quotedName !== quotedTable)
    return stale(`${quotedTable} has been dropped, renamed or created again`);
  if (!now.fitsKeys) return stale(`the columns of ${quotedTable} have changed`);
  for (const existing of listing.indexes) {
    const { quotedName, isValid, structure } = existing;
    if (structure.tableOid !== tableOid || !hasKeys(existing, order, now, order.unorderedKeyCount)) continue;
    if (isValid) return stale(`${quotedName} now has these keys`);
    return failed(
      "index",
      `${quotedName} has these keys, and is invalid.`,
      "If somebody is building it, let that finish. Otherwise drop it first.",
    );
  }
  if (now.tree.some(({ quotedName }) => hasUnwritableName(quotedName)))
    return failed("index", UNWRITABLE_NAME, null);
  return ["ordinary", "extension"].includes(table.kind)
    ? null
    : failed(
        "index",
        `Leafwatch builds indexes only on tables that PostgreSQL manages by itself, and ${quotedTable} is not one.`,
        "Run the suggestion's statement by hand.",
      );
}

/** A partition's index that an interrupted build has finished is attached, and not built again. */
function toIndexedTable(order: BuildOrder, now: TableNow, listing: Listing): IndexedTable {
  const byParent = groupBy(now.tree, ({ parentOid }) => parentOid);
  const byTable = groupBy(listing.indexes, ({ structure }) => structure.tableOid);
  const canAdopt = (existing: CatalogIndex): boolean => {
    const { isValid, isUnique, structure } = existing;
    const { keys, included = [], predicate } = order.index;
    const isFree = isValid && !isUnique && !structure.isExclusion && structure.attachedToOid === null;
    const hasNoMore =
      structure.keys.length === keys.length &&
      structure.included.length === included.length &&
      Boolean(structure.predicate) === Boolean(predicate);
    return isFree && hasNoMore && hasKeys(existing, order, now);
  };
  function toNode({ oid, quotedName, isPartitioned }: TreeTable): IndexedTable {
    const quotedEqualIndex = byTable.get(oid)?.find(canAdopt)?.quotedName;
    if (!isPartitioned) return { quotedName, quotedEqualIndex };
    const children = byParent.get(oid) ?? [];
    const partitions = children.filter(({ isForeign }) => !isForeign).map(toNode);
    const hasForeignPartition =
      partitions.length < children.length || partitions.some((one) => one.hasForeignPartition);
    return { quotedName, quotedEqualIndex, partitions, hasForeignPartition };
  }
  return toNode(now.tree[0] as TreeTable);
}

/**
 * One message is one transaction, so an interruption leaves no invalid partitioned index. Nor does a partition
 * that was added meanwhile: the last statement then takes it all back.
 */
function assembly(levels: IndexPart[], tableOid: number): string {
  const isInvalid = `SELECT FROM pg_catalog.pg_index WHERE indrelid = ${tableOid} AND NOT indisvalid AND xmin = pg_catalog.pg_current_xact_id()::xid`;
  return [
    "SET LOCAL lock_timeout = '2s';",
    ...levels.flatMap(({ statements }) => statements),
    `DO $$ BEGIN IF EXISTS (${isInvalid}) THEN RAISE 'A partition was added during the build. Build it again' USING ERRCODE = '55000'; END IF; END $$;`,
  ].join("\n");
}

function remarks({ replaces }: BuildOrder): SafetyCheck {
  const summary = "The table still has the index's columns, and no index with these keys.";
  return replaces.length === 0
    ? passed("index", summary)
    : warned(
        "index",
        `The new index replaces ${formatNames(replaces, 3)}, which the build does not drop.`,
        "Once the new index has proved itself, follow the finding that calls the old one redundant.",
      );
}

export async function planBuild(
  plan: BuildPlan,
  now: TableNow,
  listing: Listing,
  connections: OperationConnections | null,
): Promise<PlannedBuild> {
  const { order } = plan;
  const fault = findFault(order, now, listing);
  const refuse = (check: SafetyCheck): PlannedBuild => ({
    quotedName: order.quotedName,
    lock: "",
    tasks: [],
    checks: [check],
  });
  if (fault) return refuse(fault);
  const index = { ...order.index, table: toIndexedTable(order, now, listing) };
  const { quotedName, parts, actions } = writeNewIndex(index, now.takenNames);
  const { accessMethod } = index;
  const { blockBytes, database } = listing;
  const oidOf = new Map(now.tree.map((table) => [table.quotedName, table.oid]));
  const listed = new Map(listing.tables.map((table) => [table.oid, table]));
  const sizes = connections && (await readSizes(connections.session, [...oidOf.values()]));
  const bytesOf = (oid: number): number =>
    sizes?.get(oid) ?? blockBytes * Math.max(0, listed.get(oid)?.catalogPages ?? 0);
  // The predicted size is shared out by the tables' sizes, and grows with them. Without one, the table's own is a bound.
  const treeBytes = Math.max(
    1,
    sumOf(now.tree, ({ oid }) => bytesOf(oid)),
  );
  const growth = order.tableBytes && sizes?.size ? treeBytes / order.tableBytes : 1;
  if (MOST_SHRINK_FACTOR * growth < 1) return refuse(stale(`${order.quotedTable} has become much smaller`));
  const bytesPerTableByte =
    order.sizeBytes === null ? 1 : (Math.max(1, growth) * order.sizeBytes) / treeBytes;
  const memoryBytes = connections?.session.login.sortMemoryBytes ?? Number.POSITIVE_INFINITY;
  const build = { accessMethod, options: [], dimensions: null, vectorBytes: null, memoryBytes, blockBytes };

  function toTask(subject: string, statement: string, tableOid: number, purpose?: Step["purpose"]): Task {
    const tableBytes = purpose ? 0 : bytesOf(tableOid);
    const step: Step = {
      ...{ quotedName: subject, statement, status: "waiting", tableBytes, ...(purpose && { purpose }) },
      before: { ...sizeOnly(null), rebuiltBytes: Math.ceil(bytesPerTableByte * tableBytes) },
      ...{ after: null, durationMs: null, waitedMs: null, walBytes: null },
    };
    const name = unquote(splitName(subject)[1]);
    const { isUnlogged = false, catalogRows = null } = listed.get(tableOid) ?? {};
    return costTask(
      {
        index: { oid: null, name, quotedName: subject, accessMethod, structure: { tableOid } },
        step,
        build,
        trial: null,
      },
      { isUnlogged, entryCount: purpose ? null : catalogRows },
      { ...plan, database: database.name },
    );
  }
  const leaves = parts.filter(({ isPartitioned, statements }) => !isPartitioned && statements.length > 0);
  const levels = parts.filter(({ isPartitioned }) => isPartitioned);
  const analyze = analyzeAfter(index);
  const tasks = present(
    ...leaves.map((leaf) =>
      toTask(leaf.quotedName, leaf.statements.join("\n"), oidOf.get(leaf.quotedTable) ?? 0),
    ),
    levels.length > 0 && toTask(quotedName, assembly(levels, order.tableOid), order.tableOid, "attach"),
    analyze !== null && toTask(order.quotedTable, analyze, order.tableOid, "analyze"),
  );
  const lock =
    levels.length > 0
      ? actions[0].lock.replace(/Set lock_timeout.*/, "Those wait for 2 seconds at most.")
      : actions[0].lock;
  return { quotedName, lock, tasks, checks: [remarks(order)] };
}
