import { accessMethodOf } from "../../catalog/model/access-methods.ts";
import { entriesSignature, type ServedForeignKey, type TableKind } from "../../catalog/model/structure.ts";
import { groupBy } from "../../platform/model/grouping.ts";
import { type Clauses, parseDefinition, splitName } from "../actions/sql-text.ts";
import type { Subject } from "./subject.ts";

export type Member = Pick<
  Subject,
  "oid" | "isValid" | "isPrimary" | "isPartitioned" | "definition" | "structure"
>;

/** The indexes that one DROP INDEX removes: an index, with its partitions or its copies on chunks or shards. */
export interface Family {
  root: Subject;
  /** The root comes first. */
  members: Member[];
  /** The members below the root that have pages. */
  leaves: Subject[];
  byTable: Map<number, Member>;
}

/** The families that have a member on each table. */
export type FamiliesByTable = Map<number, Family[]>;

export function groupFamilies(subjects: readonly Subject[]): Family[] {
  const byParent = groupBy(subjects, ({ parentOid }) => parentOid);
  return (byParent.get(null) ?? []).map((root) => {
    const inner = root.structure.innerIndexes.map(
      (index): Member => ({ ...index, isPrimary: root.isPrimary, isPartitioned: true, definition: null }),
    );
    const leaves = byParent.get(root.oid) ?? [];
    const members = [root, ...inner, ...leaves];
    return {
      root,
      members,
      leaves,
      byTable: new Map(members.map((member) => [member.structure.tableOid, member])),
    };
  });
}

export function groupByTable(families: readonly Family[]): FamiliesByTable {
  const byTable: FamiliesByTable = new Map();
  for (const family of families)
    for (const tableOid of family.byTable.keys())
      if (!byTable.get(tableOid)?.push(family)) byTable.set(tableOid, [family]);
  return byTable;
}

/** The other families that have a member on this one's table. */
export function neighbours(family: Family, byTable: FamiliesByTable): Family[] {
  return byTable.get(family.root.structure.tableOid)?.filter((other) => other !== family) ?? [];
}

const NOT_THE_USERS: TableKind[] = ["catalog", "extension", "timescaledb-catalog", "unknown"];

/** Whether the index is known to be the user's to drop. An extension may look its own up by name. */
export function isUsersOwn({ root, members }: Family): boolean {
  return (
    root.schema !== "pg_toast" &&
    !["chunk", "shard"].includes(root.structure.tableKind) &&
    !members.some(({ structure }) => NOT_THE_USERS.includes(structure.tableKind))
  );
}

/** The foreign keys whose checks can use the index. */
export function keysOf({ members }: Family): ServedForeignKey[] {
  return members.flatMap(({ isValid, structure }) => (isValid ? structure.foreignKeys : []));
}

export function hasDependents({ members }: Family): boolean {
  return members.some(({ structure }) => structure.hasDependents);
}

/** A partitioned index in PostgreSQL's sense, as opposed to one with copies. */
export function isPartitionTree({ root, leaves }: Family): boolean {
  const hasCopies = leaves.some(({ structure }) => structure.attachedToOid === null);
  return root.isPartitioned && root.structure.tableKind !== "hypertable" && !hasCopies;
}

/** Null for a Citus index, if some of its shards cannot be seen. */
export function sizeOf({ root }: Family): number | null {
  return root.structure.tableKind === "distributed" ? null : root.figures.sizeBytes;
}

/** A partition's own, or else the root's if it holds the same entries. */
export function clausesOf({ root }: Family, { definition, structure }: Member): Clauses | null {
  const own = parseDefinition(definition, structure);
  if (own || entriesSignature(structure) !== entriesSignature(root.structure)) return own;
  return parseDefinition(root.definition, root.structure);
}

/** Without the schema, which all indexes of a table share. */
export function shortName({ structure }: Member): string {
  return splitName(structure.quotedName)[1];
}

/** "orders_idx (customer_id, created_at)". Until its definition has been read, an expression has no text. */
export function nameWithColumns(family: Family, member: Member): string {
  const clauses = clausesOf(family, member);
  if (clauses) return `${shortName(member)}${clauses.keys}${clauses.include}`.replace(/\n\s*/g, " ");
  const keys = member.structure.keys.map(({ value, isExpression }) => (isExpression ? "expression" : value));
  return `${shortName(member)} (${keys.join(", ")})`;
}

/** Equal for storage options that are known to come to the same. Every option of an unknown access method counts. */
export function effectiveOptions(accessMethod: string, options: string[]): string {
  const { neutralOptions, defaultOptions } = accessMethodOf({ accessMethod });
  return options
    .filter((option) => !neutralOptions?.includes(option.split("=")[0] ?? ""))
    .filter((option) => !defaultOptions?.test(option))
    .map((option) => option.replace(/^autosummarize=(on|yes|1)$/i, "autosummarize=true"))
    .sort()
    .join();
}
