import { type Action, ROUTINE_SQL } from "../model.ts";
import { present, type Subject } from "../rules/subject.ts";
import { rebuild } from "./actions.ts";
import { keyParts, parseDefinition } from "./sql-text.ts";

// The rebuild of an index that cannot be trusted, and the search for duplicate keys that must come before it.

type Distrusted = Pick<Subject, "schema" | "structure" | "definition" | "isUnique" | "isPartitioned">;

/** The one key of every TOAST index. Its definition names the TOAST table, which the listing does not. */
function toastQuery({ structure }: Distrusted): string {
  return `SELECT chunk_id, chunk_seq, count(*) AS copies, array_agg(ctid) AS ctids
FROM (SELECT chunk_id, chunk_seq, ctid FROM ${structure.quotedName.replace(/_index\d*$/, "")} OFFSET 0) AS all_rows
GROUP BY 1, 2 HAVING count(*) > 1;`;
}

/**
 * One statement that changes no setting, so it is safe inside the transaction that deletes the duplicates.
 * - A table under TABLESAMPLE has no other plan than to be read, and OFFSET 0 hides its unique keys from the planner.
 * - GROUP BY takes its equality from the operator that ORDER BY names.
 * - count(key) leaves out a null, but not a composite value with a null in it, as IS NOT NULL would.
 */
function duplicatesQuery(index: Distrusted): string | null {
  const { structure, definition, isPartitioned } = index;
  if (index.schema === "pg_toast") return toastQuery(index);
  const clauses = parseDefinition(definition, structure);
  if (!clauses) return null;
  const parts = keyParts(clauses);
  const hasPlainNames =
    !structure.keys.some(({ isExpression }) => isExpression) &&
    new Set(parts.map(({ value }) => value)).size === parts.length;
  const keys = parts.map(({ value, collate, hasOwnClass }, at) => {
    const ordering = hasOwnClass ? structure.keyOrderings?.find(({ position }) => position === at + 1) : null;
    const name = hasPlainNames ? value : `key_${at + 1}`;
    const compared = `${value}${ordering?.type ? `::${ordering.type}` : ""}${collate}`;
    return {
      name,
      selected: compared === name ? name : `${compared} AS ${name}`,
      order: `${at + 1}${ordering ? ` USING OPERATOR(${ordering.operator})` : ""}`,
      isKnown: ordering !== undefined,
    };
  });
  if (!keys.every(({ isKnown }) => isKnown)) return null;
  const list = (field: "name" | "selected" | "order"): string => keys.map((key) => key[field]).join(", ");
  const counted = structure.nullsAreEqual ? ["*"] : keys.map(({ name }) => name);
  // A unique key includes the partition key, so all copies of one are in the same partition.
  const [partition, tableOid, only] = isPartitioned
    ? [", min(tableoid)::regclass AS partition", ", tableoid", ""]
    : ["", "", "ONLY "];
  return `SELECT ${list("name")}, count(*) AS copies${partition}, array_agg(ctid) AS ctids
FROM (SELECT ${list("selected")}${tableOid}, ctid
  FROM ${only}${structure.quotedTable} TABLESAMPLE SYSTEM (100)${clauses.where} OFFSET 0) AS all_rows
GROUP BY ${keys.map((_, at) => at + 1).join(", ")} HAVING ${counted.map((key) => `count(${key}) > 1`).join(" AND ")}
ORDER BY ${list("order")};`;
}

function hasUniqueKeys({ isUnique, structure }: Distrusted): boolean {
  return isUnique && !structure.isExclusion;
}

/** Null unless the index is unique and its definition has been read. Leafwatch never runs it: it shows rows' values. */
export function listDuplicates(index: Distrusted): Action | null {
  const statement = hasUniqueKeys(index) ? duplicatesQuery(index) : null;
  if (!statement) return null;
  return {
    ...ROUTINE_SQL,
    effect: "other",
    purpose:
      "List the duplicate keys, as a role that sees every row. The query reads the whole table and uses no index. Change or delete the extra rows by their ctid until it returns none, or the rebuild will fail.",
    statement,
    lock: "ACCESS SHARE on the table. Reads and writes continue.",
    undo: "The query changes nothing. Keep a copy of each row that you change or delete.",
    undoStatement: null,
  };
}

/** The duplicates first. A script cannot resolve them, so it leaves the rebuild of such an index to the user. */
export function rebuildDistrusted(index: Distrusted): Action[] {
  return present(listDuplicates(index), {
    ...rebuild(index),
    needsDecision: index.isUnique || index.structure.isExclusion,
  });
}

/** What goes with the query for duplicates, or stands in where none can be given. */
export function duplicatesCaution(index: Distrusted): string | null {
  if (index.structure.isExclusion)
    return "Rows that violate the exclusion constraint may have got in. The rebuild then fails, and names the first two.";
  if (!hasUniqueKeys(index)) return null;
  if (!listDuplicates(index))
    return "The rebuild fails if duplicate keys have got in. The query that lists them is given once a snapshot has read the index's definition.";
  return index.structure.hasDependents
    ? "Deleting an extra row fires the ON DELETE actions of foreign keys, also for the rows that refer to the copy you keep."
    : null;
}
