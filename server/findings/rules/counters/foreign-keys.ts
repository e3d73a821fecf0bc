import { accessMethodOf } from "../../../catalog/model/access-methods.ts";
import { rowCountOf } from "../../../catalog/model/hot-updates.ts";
import type { TableForeignKey } from "../../../catalog/model/listing.ts";
import type { IndexedTable } from "../../../catalog/model/new-index.ts";
import { windowMs } from "../../../catalog/model/table-counts.ts";
import { formatCount, formatCounted, formatNames } from "../../../platform/format/quantities.ts";
import { groupBy } from "../../../platform/model/grouping.ts";
import { DAY_MS } from "../../../platform/model/time.ts";
import type { Advice } from "../../actions/drop.ts";
import { unquote } from "../../actions/index-names.ts";
import { writeNewIndex } from "../../actions/new-index.ts";
import {
  type CheckResult,
  evidence,
  knownLimit,
  present,
  type Raised,
  type Subject,
  type TableContext,
  type TableSubject,
} from "../subject.ts";
import { whyUnsafe } from "../withheld.ts";
import { describeWindow, sumOf } from "./counts.ts";

// A foreign key without an index matters only where a large table is read in full for want of one.

const KIND = "unindexed-foreign-key";
const LARGE_ROWS = 50_000;
const LARGE_BYTES = 10 * 1024 * 1024;
/** Full reads of the table, beyond those that upkeep explains. */
const MANY_READS = 10;
/** Rows read in vain. Less is worth only a note. Other scans than a delete's may not be for the key at all. */
const COSTLY_ROWS = { deletes: 1e6, scans: 1e8 };
/** An index on a part of the key is no help if each scan reads this many entries. */
const UNSELECTIVE_ENTRIES = 1000;
const MOST_NAMED = 3;

const TOO_EARLY = knownLimit("The counters were reset too recently to show what the foreign key costs.");

/** A key as it is on one table, with its copies on that table's partitions. */
interface KeyNode {
  table: TableSubject;
  key: TableForeignKey;
  children: KeyNode[];
}

interface Schema {
  indexesOn: Map<number, Subject[]>;
  /** Those with pages, under their own OID and under that of the top of their tree. */
  heapsOf(oid: number): TableSubject[];
  days: number;
  context: TableContext;
  /** Adding to it reserves a name. */
  takenNames(): Set<string>;
}

/** A key that lacks an index on some of its tables. */
interface Gap {
  node: KeyNode;
  bare: KeyNode[];
  rowCount: number;
  deleteCount: number;
  /** How often those tables were read from end to end. */
  readCount: number;
  cause: "deletes" | "scans" | null;
}

function leavesOf(node: KeyNode): KeyNode[] {
  return node.table.isPartitioned ? node.children.flatMap(leavesOf) : [node];
}

/** `whole` is as good as any that we would advise. With `part`, it depends on the data. */
function supportOf(
  index: Subject,
  { oid, quotedColumns, needsCast }: TableForeignKey,
): "whole" | "part" | null {
  const { foreignKeys, keys, predicate, skipsOnlyNulls } = index.structure;
  const served = foreignKeys.find((key) => key.oid === oid);
  if (!served) return null;
  if (served.isFullyServed || (needsCast && keys[0]?.isExpression)) return "whole";
  if (!accessMethodOf(index).findsEqualKeys || (predicate !== null && !skipsOnlyNulls)) return "part";
  const columns = quotedColumns.map(unquote);
  const leading = keys.slice(0, columns.length);
  if (!leading.every(({ value }) => columns.includes(value))) return "part";
  if (leading.length < columns.length) return index.isUnique ? "whole" : "part";
  // With all rows, it would be fully served but for its collation or its operator class.
  return skipsOnlyNulls ? "whole" : null;
}

function supporters({ table, key }: KeyNode, { indexesOn }: Schema, support: "whole" | "part"): Subject[] {
  return (indexesOn.get(table.oid) ?? []).filter((index) => supportOf(index, key) === support);
}

function deletesBehind({ referencedOid }: TableForeignKey, { heapsOf }: Schema): number {
  return sumOf(heapsOf(referencedOid), ({ counters }) => counters?.rowsDeleted);
}

/** A parallel scan counts once for each worker, and a row sample reads rows with no scan. Each figure checks the other. */
function fullReads(tables: TableSubject[], rowCount: number): number {
  const scanCount = tables.reduce(
    (most, { counters }) => Math.max(most, counters?.sequentialScanCount ?? 0),
    0,
  );
  return Math.min(
    scanCount,
    sumOf(tables, ({ counters }) => counters?.sequentialRowsRead) / Math.max(1, rowCount),
  );
}

/** A concurrent build reads the table twice, and a key's validation once. Each day may see a dump, and a check of each index. */
function upkeepReads({ table }: KeyNode, { indexesOn, days }: Schema): number {
  const indexCount = indexesOn.get(table.oid)?.length ?? 0;
  return 2 * indexCount + (table.foreignKeys?.length ?? 0) + Math.floor(days) * (1 + indexCount);
}

function findGap(node: KeyNode, schema: Schema): Gap | null {
  const valid = (leaf: KeyNode, support: "whole" | "part"): Subject[] =>
    supporters(leaf, schema, support).filter(({ isValid }) => isValid);
  const bare = leavesOf(node).filter((leaf) => valid(leaf, "whole").length === 0);
  const tables = bare.map(({ table }) => table);
  const rowCount = sumOf(tables, rowCountOf);
  const heapBytes = sumOf(tables, ({ space }) => space && space.sizeBytes - space.toastBytes);
  if (!bare[0] || (rowCount < LARGE_ROWS && heapBytes < LARGE_BYTES)) return null;

  const deleteCount = deletesBehind(node.key, schema);
  const readCount = fullReads(tables, rowCount);
  const spareReads = readCount - upkeepReads(bare[0], schema);
  const gap = { node, bare, rowCount, deleteCount, readCount };
  const isDeletedFrom = deleteCount > 0 && 30 * deleteCount >= schema.days;
  const partial = bare.flatMap((leaf) => valid(leaf, "part"));
  if (partial.length > 0) {
    const scanCount = sumOf(partial, ({ usage }) => usage?.scanCount) / bare.length;
    const entriesRead = sumOf(partial, ({ usage }) => usage?.entriesRead);
    const isPassedOver = 2 * scanCount < deleteCount && 2 * spareReads >= deleteCount;
    const isUnselective = 2 * scanCount >= deleteCount && entriesRead >= UNSELECTIVE_ENTRIES * scanCount;
    const costs = isDeletedFrom && deleteCount >= MANY_READS && (isPassedOver || isUnselective);
    return { ...gap, cause: costs ? "deletes" : null };
  }
  // Deletes that left no scans behind came before the key, or while the table was small. One that has grown steadily
  // had half its rows at the average delete.
  if (isDeletedFrom && (3 * readCount >= deleteCount || spareReads >= 1)) return { ...gap, cause: "deletes" };
  // Another key may have had no index until lately.
  const otherDeletes = sumOf(node.table.foreignKeys ?? [], (key) => deletesBehind(key, schema));
  return { ...gap, cause: spareReads - otherDeletes >= MANY_READS ? "scans" : null };
}

function treeOf({ table, children }: KeyNode): IndexedTable {
  return { quotedName: table.quotedName, ...(table.isPartitioned && { partitions: children.map(treeOf) }) };
}

/** One index serves a key and any longer one that has all its columns, if the shorter one's come first. */
function planIndexes(gaps: Gap[]): { gap: Gap; keys: string[] }[] {
  const planned: { gap: Gap; keys: string[] }[] = [];
  for (const gap of gaps.toSorted(
    (a, b) => a.node.key.quotedColumns.length - b.node.key.quotedColumns.length,
  )) {
    const columns = gap.node.key.quotedColumns;
    const shorter = planned.find(
      (one) => one.keys.every((key) => columns.includes(key)) && one.gap.bare.length === gap.bare.length,
    );
    if (shorter) shorter.keys = [...new Set([...shorter.keys, ...columns])];
    else planned.push({ gap, keys: columns });
  }
  return planned;
}

function whyNoStatement({ node: { key }, bare }: Gap, schema: Schema): string | null {
  const [invalid] = bare.flatMap((leaf) => supporters(leaf, schema, "whole"));
  if (invalid)
    return `No statement is given for ${key.quotedName}: its index ${invalid.structure.quotedName} is invalid. It is still being built, or has a finding of its own.`;
  return key.needsCast
    ? `No statement is given for ${key.quotedName}: its check casts a column to the type in ${key.quotedReferencedTable}, and cannot use a plain index. Make the types the same, or index the cast.`
    : null;
}

function advise(gaps: Gap[], schema: Schema): Advice {
  const taken = schema.takenNames();
  const actions = planIndexes(gaps.filter((gap) => !whyNoStatement(gap, schema))).flatMap(({ gap, keys }) => {
    const { node, bare, cause } = gap;
    // An index on the whole tree would be a twin on the partitions that have one.
    return (bare.length === leavesOf(node).length ? [node] : bare).map((one) => {
      const {
        parts,
        actions: [create],
      } = writeNewIndex({ table: treeOf(one), accessMethod: "btree", keys }, taken);
      for (const { quotedName } of parts) taken.add(quotedName);
      return { ...create, needsDecision: cause === "scans" };
    });
  });
  const unsafe = whyUnsafe(
    actions.map(({ statement }) => statement),
    null,
    schema.context,
  );
  if (unsafe) return { actions: [], cautions: [unsafe] };
  return {
    actions,
    cautions: present(
      ...gaps.map((gap) => whyNoStatement(gap, schema)),
      actions.length > 0 &&
        "A new index takes space and slows down writes. Updates that change its columns are no longer HOT.",
    ),
  };
}

function raise(gaps: [Gap, ...Gap[]], schema: Schema): Raised {
  const [{ cause, rowCount, readCount }] = gaps;
  const keys = gaps.map(({ node }) => node.key);
  const names = formatNames(
    keys.map(({ quotedName }) => quotedName),
    MOST_NAMED,
  );
  const parents = formatNames([...new Set(keys.map((key) => key.quotedReferencedTable))], MOST_NAMED);
  const deleteCount = sumOf(
    [...new Map(gaps.map((gap) => [gap.node.key.referencedOid, gap])).values()],
    (gap) => gap.deleteCount,
  );
  const window = schema.context.counted ? ` ${describeWindow(schema.context.counted.writes)}` : "";
  const lack = `The foreign ${keys.length > 1 ? `keys ${names} have` : `key ${names} has`} no index`;
  const rows = `about ${formatCount(Math.round(rowCount))} rows`;
  const isByDeletes = cause === "deletes";
  const isCostly = isByDeletes
    ? deleteCount * rowCount >= COSTLY_ROWS.deletes
    : readCount * rowCount >= COSTLY_ROWS.scans;
  return {
    kind: KIND,
    severity: isCostly ? "warning" : "info",
    isSuspected: !isByDeletes,
    mustPersist: false,
    summary: isByDeletes
      ? `${lack}, so each delete in ${parents} searches ${rows}.`
      : `${lack}, and this table of ${rows} is often read in full.`,
    cause: isByDeletes
      ? `For each row that is deleted in ${parents}, PostgreSQL looks for rows that refer to it, and holds its locks meanwhile. No index starts with all of the key's columns.`
      : `A join with ${parents}, or a search for the rows of one parent, needs a sequential scan. The counters do not say what the scans looked for.`,
    causeKind: isByDeletes ? "parent-deletes" : "sequential-scans",
    evidence: evidence({
      [keys.length > 1 ? "Foreign keys" : "Foreign key"]: keys
        .map((key) => `(${key.quotedColumns.join(", ")}) to ${key.quotedReferencedTable}`)
        .join("; "),
      "Deleted in the referenced table": isByDeletes && `${formatCounted(deleteCount, "row")}${window}`,
      "Read in full": `About ${formatCounted(Math.round(readCount), "time")}${window}`,
      "Partitions without an index": gaps[0].node.table.isPartitioned && formatCount(gaps[0].bare.length),
    }),
    bytesAtStake: null,
    ...advise(gaps, schema),
  };
}

function judge(table: TableSubject, nodes: KeyNode[], schema: Schema): CheckResult {
  const gaps = nodes.flatMap((node) => findGap(node, schema) ?? []);
  for (const cause of ["deletes", "scans"]) {
    const [first, ...rest] = gaps.filter((gap) => gap.cause === cause);
    if (first) return raise([first, ...rest], schema);
  }
  const isStillOpen = table.open[KIND] && gaps.some(({ readCount }) => readCount < 1) && schema.days < 7;
  return isStillOpen ? TOO_EARLY : "clear";
}

/** For each table that declares a foreign key. A key of a partitioned table is judged once, with all its partitions. */
export function checkForeignKeys(
  tables: readonly TableSubject[],
  context: TableContext,
): Map<TableSubject, CheckResult> {
  const { indexes = [], counted, conditions } = context;
  const nodes = tables.flatMap((table) =>
    table.kind === "ordinary"
      ? (table.foreignKeys ?? []).map((key): KeyNode => ({ table, key, children: [] }))
      : [],
  );
  if (!counted || !conditions || nodes.length === 0) return new Map();
  const byParent = groupBy(nodes, ({ key }) => key.parentOid);
  for (const node of nodes) node.children = byParent.get(node.key.oid) ?? [];
  const byOid = new Map(tables.map((table) => [table.oid, table]));
  const byRoot = groupBy(tables, ({ rootOid }) => rootOid);
  let names: Set<string> | undefined;
  const schema: Schema = {
    context,
    indexesOn: groupBy(indexes, ({ structure }) => structure.tableOid),
    days: (windowMs(counted.writes) ?? 0) / DAY_MS,
    heapsOf(oid) {
      const table = byOid.get(oid);
      return present(table, ...(byRoot.get(table?.isPartitioned ? (table.rootOid ?? oid) : oid) ?? []));
    },
    takenNames() {
      const structures = (): Subject["structure"][] =>
        indexes.flatMap(({ structure }) => [
          structure,
          ...structure.innerIndexes.map((inner) => inner.structure),
        ]);
      names ??= new Set([...tables, ...structures()].map(({ quotedName }) => quotedName));
      return names;
    },
  };
  const declared = groupBy(byParent.get(null) ?? [], ({ table }) => table);
  return new Map([...declared].map(([table, own]) => [table, judge(table, own, schema)]));
}
