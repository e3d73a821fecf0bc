import type { IndexedTable, IndexPart, NewIndex, ReplacedIndex } from "../../catalog/model/new-index.ts";
import { printableSql } from "../../platform/terminal/terminal.ts";
import { type Action, ROUTINE_SQL } from "../model.ts";
import {
  comment,
  commentedOut,
  lockAndUndo,
  meta,
  splitStatements,
  stopUnless,
  withCheckedDrop,
  withLockTimeouts,
} from "../psql.ts";
import { present } from "../rules/subject.ts";
import { GENTLE_LOCK } from "./actions.ts";
import { strongLock } from "./drop.ts";
import { columnsOf, definitionSql, nameIndex } from "./index-names.ts";
import { inTablespace, restoreSettings } from "./index-tree.ts";
import { escapeBackslashes, literal, splitName } from "./sql-text.ts";

// The statements that create an index which does not exist yet, and their undo.

export interface WrittenIndex {
  /** With its schema. */
  quotedName: string;
  /** Every leaf first, then the partitioned tables from the bottom up. The last is the table's own. */
  parts: IndexPart[];
  /** For a finding: the first creates the index, and each further one drops an index that it replaces. */
  actions: [Action, ...Action[]];
  /** The statements of all the actions, and those that undo them all. */
  statement: string;
  undoStatement: string;
  /** The same for psql, to go into `inDatabase`. They stop at the first error, and can be run again. */
  scriptLines: string[];
}

const PARTITIONS_LOCK =
  "SHARE UPDATE EXCLUSIVE on each partition while it is indexed, so reads and writes continue. Then, briefly, SHARE on the partitioned table, and ACCESS EXCLUSIVE on each new index as it is attached. Set lock_timeout for those, so that queries do not queue behind them.";
const CHUNKS_LOCK =
  "SHARE on each chunk while it is indexed, which blocks writes to that chunk. TimescaleDB cannot build concurrently.";

/** `body` follows the table in CREATE INDEX. */
function partsOf(table: IndexedTable, body: string, nameFor: (table: IndexedTable) => string): IndexPart[] {
  const { quotedName: quotedTable, partitions, hasForeignPartition, quotedEqualIndex, kind } = table;
  if (quotedEqualIndex)
    return [
      { quotedTable, quotedName: quotedEqualIndex, isPartitioned: Boolean(partitions), statements: [] },
    ];
  const quotedName = nameFor(table);
  const [, name] = splitName(quotedName);
  if (!partitions) {
    const statement =
      kind === "hypertable"
        ? `CREATE INDEX ${name} ON ${quotedTable}${body};`
        : `CREATE INDEX CONCURRENTLY ${name} ON ${quotedTable}${body};`;
    return [{ quotedTable, quotedName, isPartitioned: false, statements: [statement] }];
  }
  const children = partitions.map((partition) => partsOf(partition, body, nameFor));
  // With a foreign partition, an index made with ONLY would never become valid. Without ONLY, it attaches the others.
  const statements = hasForeignPartition
    ? [`CREATE INDEX ${name} ON ${quotedTable}${body};`]
    : [
        `CREATE INDEX ${name} ON ONLY ${quotedTable}${body};`,
        ...children.map((child) => `ALTER INDEX ${quotedName} ATTACH PARTITION ${child.at(-1)?.quotedName};`),
      ];
  const below = children.flat().toSorted((a, b) => Number(a.isPartitioned) - Number(b.isPartitioned));
  return [...below, { quotedTable, quotedName, isPartitioned: true, statements }];
}

function bodyOf({ table, ...index }: NewIndex): string {
  if (table.kind !== "hypertable") return escapeBackslashes(definitionSql(index));
  const where = index.predicate ? ` WHERE ${index.predicate}` : "";
  const keys = definitionSql({ ...index, predicate: null });
  return escapeBackslashes(`${keys} WITH (timescaledb.transaction_per_chunk)${where}`);
}

function dropsConcurrently({ partitions, kind }: IndexedTable): boolean {
  return !partitions && kind !== "hypertable";
}

function dropFrom(table: IndexedTable, quotedName: string): string {
  return `DROP INDEX ${dropsConcurrently(table) ? "CONCURRENTLY " : ""}${quotedName};`;
}

function withoutEqualIndexes({ partitions, ...table }: IndexedTable): IndexedTable {
  return { ...table, quotedEqualIndex: null, partitions: partitions?.map(withoutEqualIndexes) };
}

/** The partitions' indexes that were there before go with the new one when that is dropped. */
function restoreAdopted(table: IndexedTable, body: string, name: (table: IndexedTable) => string): string[] {
  const { quotedEqualIndex, partitions = [] } = table;
  if (!quotedEqualIndex) return partitions.flatMap((partition) => restoreAdopted(partition, body, name));
  const own = withoutEqualIndexes(table);
  return partsOf(own, body, (one) => (one === own ? quotedEqualIndex : name(one))).flatMap(
    ({ statements }) => statements,
  );
}

/** A quoted name cannot hide the first USING outside quotes, where a definition's body starts. */
const UP_TO_BODY = /^(?:"[^"]*"|[^"])*?(?= USING )/;

function recreate(replaced: ReplacedIndex, { table }: NewIndex, taken: Set<string>): string[] {
  const { quotedName, definition, structure } = replaced;
  const body = escapeBackslashes(definition.replace(UP_TO_BODY, ""));
  const root = withoutEqualIndexes(table);
  const named = { accessMethod: "btree", keys: [splitName(quotedName)[1]] };
  const parts = partsOf(root, body, (one) =>
    one === root ? quotedName : claim(nameIndex(one.quotedName, named, taken), taken),
  );
  const statements = parts.flatMap((part) => part.statements);
  if (!structure) return statements;
  return [
    ...inTablespace(structure, statements.join("\n")),
    ...restoreSettings(structure, Boolean(table.partitions)),
  ];
}

function claim(quotedName: string, taken: Set<string>): string {
  taken.add(quotedName);
  return quotedName;
}

/** A table's own ANALYZE covers its partitions. Until it has run, the planner knows nothing of an expression. */
export function analyzeAfter(index: NewIndex): string | null {
  return columnsOf(index).includes(null) ? `ANALYZE ${index.table.quotedName};` : null;
}

function isValid(quotedName: string): string {
  return `EXISTS (SELECT FROM pg_catalog.pg_index WHERE indexrelid = to_regclass(${literal(quotedName)}) AND indisvalid)`;
}

function creation(index: NewIndex, parts: IndexPart[], undo: string[]): Action {
  const { partitions, kind } = index.table;
  const analyze = analyzeAfter(index);
  const how = partitions ? ", one partition at a time" : "";
  return {
    ...ROUTINE_SQL,
    effect: "other",
    blocksWrites: kind === "hypertable",
    purpose: `Create the index${how}.${analyze ? " Then run ANALYZE, so that the planner has statistics on its expression." : ""}`,
    statement: present(...parts.flatMap(({ statements }) => statements), analyze).join("\n"),
    lock: partitions ? PARTITIONS_LOCK : kind === "hypertable" ? CHUNKS_LOCK : GENTLE_LOCK,
    undo: dropsConcurrently(index.table)
      ? "Drop the index. Do the same if the build is interrupted, which leaves it invalid."
      : `Drop the index. That takes ${strongLock(`the table and its ${partitions ? "partitions" : "chunks"}`)}`,
    undoStatement: undo.join("\n"),
  };
}

/** Its effect is not `drop`, which says that a finding's own subject goes. */
function replacement(
  replaced: ReplacedIndex,
  index: NewIndex,
  successor: string,
  taken: Set<string>,
): Action {
  const { table } = index;
  return {
    ...ROUTINE_SQL,
    effect: "other",
    purpose: `Once the new index is valid, drop ${replaced.quotedName}, which it replaces.`,
    statement: dropFrom(table, replaced.quotedName),
    lock: dropsConcurrently(table) ? GENTLE_LOCK : strongLock("the table and its partitions"),
    undo: "Recreate the index.",
    undoStatement: recreate(replaced, index, taken).join("\n"),
    precondition: `${isValid(successor)}\n  AND to_regclass(${literal(replaced.quotedName)})::oid = ${replaced.oid}`,
  };
}

/** Each name is free, or is that of this very index, which an earlier run made and nobody is still building. */
function namesAreOurs(index: NewIndex, parts: IndexPart[]): string {
  const pairs = parts.map(
    ({ quotedName, quotedTable }) => `(${literal(quotedName)}, ${literal(quotedTable)})`,
  );
  const columns = columnsOf(index).map((column) => literal(column ?? ""));
  return [
    `NOT EXISTS (SELECT FROM (VALUES ${pairs.join(",\n    ")}) AS wanted (name, of_table)`,
    "  WHERE to_regclass(name) IS NOT NULL AND NOT EXISTS (SELECT FROM pg_catalog.pg_index",
    "    WHERE indexrelid = to_regclass(name) AND indrelid = to_regclass(of_table) AND NOT indisunique",
    `      AND (SELECT amname FROM pg_catalog.pg_class c JOIN pg_catalog.pg_am a ON a.oid = relam WHERE c.oid = indexrelid) = ${literal(index.accessMethod)}`,
    `      AND indpred IS ${index.predicate ? "NOT " : ""}NULL AND ARRAY[${columns.join(", ")}] = ARRAY(SELECT coalesce(attname::text, '')`,
    "        FROM unnest(indkey) WITH ORDINALITY AS k (attnum, n) LEFT JOIN pg_catalog.pg_attribute a ON (a.attrelid, a.attnum) = (indrelid, k.attnum) ORDER BY n)",
    "      AND NOT EXISTS (SELECT FROM pg_catalog.pg_stat_progress_create_index WHERE index_relid = indexrelid)))",
  ].join("\n");
}

/** IF NOT EXISTS alone would take an interrupted build's invalid index for the finished one. */
function creationLines(index: NewIndex, parts: IndexPart[], action: Action, quotedName: string): string[] {
  const made = parts.filter(({ statements }) => statements.length > 0);
  const leaves = made.filter(({ isPartitioned }) => !isPartitioned).map((part) => literal(part.quotedName));
  const dropInvalid = `SELECT format('${dropFrom({ ...index.table, partitions: undefined }, "%s")}', indexrelid::regclass) FROM pg_catalog.pg_index\n  WHERE NOT indisvalid AND indexrelid IN (${leaves.map((name) => `to_regclass(${name})`).join(", ")})`;
  const statements = splitStatements(action.statement).map((statement) =>
    statement.replace(/^CREATE INDEX (CONCURRENTLY )?/, "$&IF NOT EXISTS "),
  );
  return [
    ...stopUnless(
      namesAreOurs(index, made),
      [
        ...(leaves.length > 0
          ? [
              comment("Drop what an interrupted run has left."),
              ...printableSql(dropInvalid),
              `  ${meta("gexec")}`,
            ]
          : []),
        ...withLockTimeouts(statements, false),
      ],
      "The name of the new index is in use, or another session is building it. Get the advice again.",
    ),
    ...stopUnless(
      isValid(quotedName),
      [],
      "The new index is not valid. If a partition has been added, index it in the same way and attach that index.",
    ),
  ];
}

function scriptLinesOf(
  index: NewIndex,
  written: Pick<WrittenIndex, "quotedName" | "parts" | "actions">,
): string[] {
  const [create, ...drops] = written.actions;
  const explain = (action: Action): string[] => [comment(action.purpose), ...lockAndUndo(action)];
  if (create.blocksWrites)
    return written.actions.flatMap((action) => [
      ...explain(action),
      comment("Commented out, because it needs a maintenance window:"),
      ...commentedOut(action.statement),
    ]);
  return [
    ...explain(create),
    ...creationLines(index, written.parts, create, written.quotedName),
    ...drops.flatMap((drop) => [
      ...explain(drop),
      ...withCheckedDrop(
        splitStatements(drop.statement),
        drop.precondition,
        "The index to drop is gone or has changed, or the new one is not valid",
      ),
    ]),
  ];
}

/**
 * `takenNames` has the relations of the database, each with its schema and quoted as `quote_ident` does. To write
 * several indexes, add the `quotedName` of each one's `parts` to it before the next.
 */
export function writeNewIndex(index: NewIndex, takenNames: ReadonlySet<string>): WrittenIndex {
  const { table, replaces = [] } = index;
  const own = new Set<string>();
  const taken = { has: (name: string) => own.has(name) || takenNames.has(name) };
  const name = (one: IndexedTable): string => claim(nameIndex(one.quotedName, index, taken), own);
  const body = bodyOf(index);
  const parts = partsOf(table, body, name);
  const quotedName = parts.at(-1)?.quotedName ?? "";
  const create = creation(index, parts, [dropFrom(table, quotedName), ...restoreAdopted(table, body, name)]);
  const drops = replaces.map((replaced) => replacement(replaced, index, quotedName, own));
  const actions: WrittenIndex["actions"] = [create, ...drops];
  return {
    ...{ quotedName, parts, actions },
    statement: actions.map(({ statement }) => statement).join("\n"),
    undoStatement: [...drops, create].map(({ undoStatement }) => undoStatement).join("\n"),
    scriptLines: scriptLinesOf(index, { quotedName, parts, actions }),
  };
}
