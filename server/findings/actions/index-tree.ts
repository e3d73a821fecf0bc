import type { IndexStructure } from "../../catalog/model/structure.ts";
import { groupBy } from "../../platform/model/grouping.ts";
import { clausesOf, type Family, isPartitionTree, type Member } from "../rules/families.ts";
import { present } from "../rules/subject.ts";
import { type Clauses, literal, splitName } from "./sql-text.ts";

// The statements that create an index exactly as it is, with its partitions.

export interface IndexNode {
  structure: IndexStructure;
  clauses: Clauses;
  isUnique: boolean;
  isPrimary: boolean;
  isPartitioned: boolean;
  state: "valid" | "invalid" | "missing";
  children: IndexNode[];
}

/** Null if some definition has not been read. */
export function toTree(family: Family): IndexNode | null {
  const byParent = groupBy(family.members, ({ structure }) => structure.attachedToOid);
  const isTree = isPartitionTree(family);
  function toNode(member: Member): IndexNode | null {
    const clauses = clausesOf(family, member);
    const children = (byParent.get(member.oid) ?? []).map(toNode);
    if (!clauses || !children.every((child) => child !== null)) return null;
    const { structure, isPrimary, isPartitioned, isValid } = member;
    return {
      ...{ structure, clauses, children, isPrimary },
      isUnique: family.root.isUnique,
      isPartitioned: isTree && isPartitioned,
      state: isValid ? "valid" : "invalid",
    };
  }
  return toNode(family.root);
}

/** Children come before their parent. */
export function bottomUp(node: IndexNode): IndexNode[] {
  return [...node.children.flatMap(bottomUp), node];
}

export function optionList(options: string[]): string {
  const quoted = options.map((option) => option.replace(/(?<==).*/s, (value) => literal(value)));
  return `(${quoted.join(", ")})`;
}

function withClause({ options }: IndexStructure): string {
  return options.length > 0 ? ` WITH ${optionList(options)}` : "";
}

/** Citus refuses a TABLESPACE clause, and a partitioned index cannot name the database's own. */
export function inTablespace({ quotedTablespace }: IndexStructure, statement: string): string[] {
  return quotedTablespace
    ? [`SET default_tablespace = ${quotedTablespace};`, statement, "RESET default_tablespace;"]
    : [statement];
}

export function createIndex(
  { structure, clauses: { using, keys, include, nulls, where }, isUnique, isPartitioned }: IndexNode,
  name = splitName(structure.quotedName)[1],
): string[] {
  const concurrently = isPartitioned || structure.tableKind === "hypertable" ? "" : "CONCURRENTLY ";
  // A foreign partition has no index to attach, so an index made with ONLY would never become valid.
  const only = isPartitioned && !structure.hasForeignPartition ? "ONLY " : "";
  const body = `${using}${keys}${include}${nulls}${withClause(structure)}${where}`;
  return inTablespace(
    structure,
    `CREATE ${isUnique ? "UNIQUE " : ""}INDEX ${concurrently}${name} ON ${only}${structure.quotedTable}${body};`,
  );
}

/** A leaf's constraint takes over its index. A deferrable one, or a partitioned table's, creates its own. */
export function addConstraint({ structure, clauses, isPrimary, isPartitioned }: IndexNode): string[] {
  const { quotedTable, quotedConstraint, isDeferrable, isInitiallyDeferred } = structure;
  if (!quotedConstraint) return [];
  const add = `${quotedTable} ADD CONSTRAINT ${quotedConstraint} ${isPrimary ? "PRIMARY KEY" : "UNIQUE"}`;
  const timing = `${isDeferrable ? " DEFERRABLE" : ""}${isInitiallyDeferred ? " INITIALLY DEFERRED" : ""}`;
  if (!isPartitioned && !isDeferrable) return [`ALTER TABLE ${add} USING INDEX ${quotedConstraint};`];
  const { nulls, keys, include } = clauses;
  return inTablespace(
    structure,
    `ALTER TABLE ONLY ${add}${nulls}${keys}${include}${withClause(structure)}${timing};`,
  );
}

export function createPartitioned(node: IndexNode): string[] {
  return node.structure.quotedConstraint ? addConstraint(node) : createIndex(node);
}

export function attach(parent: IndexNode, child: IndexNode): string {
  return `ALTER INDEX ${parent.structure.quotedName} ATTACH PARTITION ${child.structure.quotedName};`;
}

/** What the catalog holds of an index beyond its definition. */
export function restoreSettings(structure: IndexStructure, isPartitioned = false): string[] {
  const { quotedName, quotedTable, quotedConstraint, comment, constraintComment } = structure;
  const [, name] = splitName(quotedName);
  const extensions = structure.quotedExtensions?.match(/("[^"]*")+|[^,]+/g) ?? [];
  // ALTER INDEX has no ONLY, and would overwrite the partitions' own statistics targets.
  const alter = isPartitioned ? "ALTER TABLE ONLY" : "ALTER INDEX";
  return present(
    comment && `COMMENT ON INDEX ${quotedName} IS ${comment};`,
    constraintComment &&
      `COMMENT ON CONSTRAINT ${quotedConstraint} ON ${quotedTable} IS ${constraintComment};`,
    structure.isClustered && `ALTER TABLE ${quotedTable} CLUSTER ON ${name};`,
    structure.isReplicaIdentity && `ALTER TABLE ${quotedTable} REPLICA IDENTITY USING INDEX ${name};`,
    ...structure.statisticsTargets.map(
      ([position, target]) => `${alter} ${quotedName} ALTER COLUMN ${position} SET STATISTICS ${target};`,
    ),
    ...extensions.map((extension) => `ALTER INDEX ${quotedName} DEPENDS ON EXTENSION ${extension};`),
  );
}

/** All that follows once the leaves' indexes exist. */
export function assemble(tree: IndexNode): string[] {
  const nodes = bottomUp(tree);
  return [
    ...nodes.flatMap((node) =>
      node.isPartitioned
        ? [...createPartitioned(node), ...node.children.map((child) => attach(node, child))]
        : addConstraint(node),
    ),
    ...nodes.flatMap(({ structure, isPartitioned }) => restoreSettings(structure, isPartitioned)),
  ];
}

/** Leaf by leaf, which blocks no writes and keeps each partition's name. */
export function recreate(tree: IndexNode): string[] {
  const leaves = bottomUp(tree).filter(({ isPartitioned }) => !isPartitioned);
  return [...leaves.flatMap((leaf) => createIndex(leaf)), ...assemble(tree)];
}
