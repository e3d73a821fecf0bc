import { accessMethodOf } from "../../catalog/model/access-methods.ts";
import { type Action, ROUTINE_SQL } from "../model.ts";
import { isCorrupt, present, type Subject } from "../rules/subject.ts";
import { GENTLE_LOCK } from "./actions.ts";
import { type Advice, dropStatement, isAsJudged, NO_DEFINITION, noStatement } from "./drop.ts";
import { createIndex, type IndexNode, restoreSettings } from "./index-tree.ts";
import { listItems, parseDefinition, splitName } from "./sql-text.ts";

// What helps a BRIN index whose table is out of order. Each way changes the schema, so the choice is the user's.

const CHOICE = { ...ROUTINE_SQL, needsDecision: true, isAlternative: true } as const;
/** A key's column and collation, without its operator class. */
const COLUMN = /^(?:"[^"]*"|[^\s"])+(?: COLLATE (?:"[^"]*"|[^\s"])+)?/;

interface Reordering {
  subject: Subject;
  node: IndexNode;
  keys: string[];
  /** Of the key that was judged. */
  at: number;
  column: string;
  /** One that the table has already, and that starts with the column. */
  btree: Subject | undefined;
}

/** The OID keeps it from being taken. */
function spareName({ name, oid }: Subject, word: string): string {
  return `${/^[a-z_][a-z0-9_]*$/.test(name) ? name.slice(0, 40) : "index"}_${word}_${oid}`;
}

interface NewIndex {
  name: string;
  create: string[];
  drop: string;
}

/** A BRIN index keeps the storage options of the old one. */
function newIndex({ subject, node }: Reordering, word: string, keys: string[]): NewIndex {
  const name = spareName(subject, word);
  const isBtree = word === "btree";
  const structure = {
    ...node.structure,
    quotedName: `${splitName(node.structure.quotedName)[0]}.${name}`,
    options: isBtree ? [] : node.structure.options,
  };
  const clauses = {
    ...node.clauses,
    keys: ` (${keys.join(", ")})`,
    ...(isBtree && { using: " USING btree" }),
  };
  const made = { ...node, structure, clauses };
  return { name, create: createIndex(made), drop: dropStatement(made) };
}

function replace({ subject, node }: Reordering, purpose: string, others: NewIndex[]): Action {
  return {
    ...CHOICE,
    effect: "other",
    purpose: others.length > 0 ? `${purpose} Drop the old index only if the build succeeds.` : purpose,
    statement: [...others.flatMap(({ create }) => create), dropStatement(node)].join("\n"),
    lock: GENTLE_LOCK,
    undo: others.length > 0 ? "Recreate the old index, and drop what replaced it." : "Recreate the index.",
    undoStatement: [
      ...createIndex(node),
      ...restoreSettings(node.structure),
      ...others.map(({ drop }) => drop),
    ].join("\n"),
    precondition: isAsJudged(subject),
  };
}

function useMulti(reordering: Reordering, opclass: string): Action {
  const { keys, at, column } = reordering;
  const purpose =
    "Replace the index with one that uses minmax-multi, which keeps outliers apart from the other values.";
  return replace(reordering, purpose, [newIndex(reordering, "multi", keys.with(at, `${column} ${opclass}`))]);
}

function useBtree(reordering: Reordering): Action {
  const { keys, at, column, btree } = reordering;
  const rest = keys.toSpliced(at, 1);
  const purpose = present(
    btree
      ? `Drop the index, since the B-tree ${btree.structure.quotedName} serves searches on this column.`
      : "Replace the index with a B-tree, which needs no order but is far larger and slows writes.",
    rest.length > 0 && "A new BRIN index keeps the other columns.",
  );
  const others = present(
    !btree && newIndex(reordering, "btree", [column]),
    rest.length > 0 && newIndex(reordering, "rest", rest),
  );
  return replace(reordering, purpose.join(" "), others);
}

function cluster(reordering: Reordering): Action {
  const { subject, column, btree } = reordering;
  const { quotedTable } = subject.structure;
  const { name, create, drop } = btree
    ? { name: splitName(btree.structure.quotedName)[1], create: [], drop: null }
    : newIndex(reordering, "btree", [column]);
  return {
    ...CHOICE,
    effect: "rewrite",
    blocksWrites: true,
    purpose: `Sort the table by the column, in a maintenance window${btree ? "" : ", through a temporary B-tree"}. This needs disk space for a copy of the table and its indexes. It lasts only if new rows arrive in order.`,
    statement: present(
      ...create,
      `CLUSTER ${quotedTable} USING ${name};`,
      drop,
      `ANALYZE ${quotedTable};`,
    ).join("\n"),
    lock: "ACCESS EXCLUSIVE on the table for as long as CLUSTER runs. This blocks all reads and writes.",
    undo: "The old order cannot be restored. No data changes.",
    undoStatement: null,
  };
}

/** Another collation or operator class would sort differently. */
function sortsBy(other: Subject, column: string): boolean {
  if (!accessMethodOf(other).hasKeyOrder || other.structure.predicate !== null) return false;
  const own = parseDefinition(other.definition, other.structure);
  return listItems(own?.keys ?? "()")[0]?.replace(/( DESC)?( NULLS (FIRST|LAST))?$/, "") === column;
}

/** A table has only one order, and sorting it by this column would take that from whatever relies on it now. */
function whyKeepOrder({ subject, at, column }: Reordering, siblings: Subject[]): string | null {
  const judged = subject.structure.keys[at]?.value;
  for (const other of siblings) {
    const { quotedName, keys, isClustered } = other.structure;
    const rival = accessMethodOf(other).hasBlockRanges && keys.find(({ value }) => value !== judged);
    if (rival)
      return `Sorting the table is not advised, since ${quotedName} depends on the order of ${rival.value}.`;
    if (isClustered && !sortsBy(other, column))
      return `Sorting the table is not advised, since it is clustered on ${quotedName}.`;
  }
  return null;
}

/** A partition's index cannot be dropped or replaced alone. */
function forPartition(
  reordering: Reordering,
  keepsOrder: string | null,
  multiOpclass: string | null,
): Advice {
  const { btree } = reordering;
  const when = keepsOrder ? "Instead" : "If other partitions are out of order too";
  return {
    actions: keepsOrder ? [] : [{ ...cluster(reordering), isAlternative: false }],
    cautions: present(
      keepsOrder,
      btree
        ? `The B-tree ${btree.structure.quotedName} already serves searches on this column. If every partition has one, the partitioned index does not need the column.`
        : `${when}, replace the partitioned index with ${multiOpclass ? `one that uses ${multiOpclass}` : "a B-tree"}. That needs no rewrite.`,
    ),
  };
}

/** `all` are the indexes of its database. `multiOpclass` is given only if it would be enough. */
export function reorder(
  subject: Subject,
  all: readonly Subject[],
  at: number,
  multiOpclass: string | null,
): Advice {
  const { structure, parentOid } = subject;
  if (structure.tableKind !== "ordinary")
    return noStatement(
      `No statement is given, because an extension manages the table. Replace the index with ${multiOpclass ? `one that uses ${multiOpclass}` : "a B-tree"}, or sort the table with that extension's tools.`,
    );
  const clauses = parseDefinition(subject.definition, structure);
  const keys = clauses ? listItems(clauses.keys) : [];
  const column = keys[at]?.match(COLUMN)?.[0];
  if (!clauses || !column) return NO_DEFINITION;
  const node: IndexNode = {
    ...{ structure, clauses, state: "valid", children: [] },
    ...{ isUnique: false, isPrimary: false, isPartitioned: false },
  };
  const siblings = all.filter((other) => other.isValid && other.structure.tableOid === structure.tableOid);
  const btrees = siblings.filter((other) => sortsBy(other, column) && !isCorrupt(other));
  const btree = btrees.find((other) => other.structure.isClustered) ?? btrees[0];
  const reordering = { subject, node, keys, at, column, btree };
  const keepsOrder = whyKeepOrder(reordering, siblings);
  if (parentOid !== null) return forPartition(reordering, keepsOrder, multiOpclass);
  return {
    actions: present(
      multiOpclass !== null && useMulti(reordering, multiOpclass),
      useBtree(reordering),
      keepsOrder === null && cluster(reordering),
    ),
    cautions: present(keepsOrder),
  };
}
