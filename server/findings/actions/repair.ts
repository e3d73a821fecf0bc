import { isRebuildLeftover } from "../../catalog/model/listing.ts";
import {
  entriesSignature,
  type IndexStructure,
  type UnindexedPartition,
} from "../../catalog/model/structure.ts";
import { groupBy } from "../../platform/model/grouping.ts";
import { validatesOnRepeatedAttach } from "../../platform/model/versions.ts";
import { type Action, ROUTINE_SQL } from "../model.ts";
import { effectiveOptions, type FamiliesByTable, type Family, isPartitionTree } from "../rules/families.ts";
import { type Advice, dropStatement, NO_DEFINITION, noStatement, strongLock } from "./drop.ts";
import {
  addConstraint,
  assemble,
  attach,
  bottomUp,
  createIndex,
  createPartitioned,
  type IndexNode,
  toTree,
} from "./index-tree.ts";
import { splitName } from "./sql-text.ts";

// The statements that make an invalid partitioned index valid.

export interface Repairs {
  /** Each invalid partitioned index, as it is to be. Null if a definition has not been read. */
  trees: Map<Family, IndexNode | null>;
  /** Indexes that were built for a partition and never attached, and the index that is to take each. */
  adopted: Map<Family, Family>;
}

function fits({ root }: Family, wanted: Family, tableOid: number): boolean {
  const traits = ({ accessMethod, isUnique, structure }: Family["root"]): string =>
    [
      ...[accessMethod, isUnique, structure.isExclusion, structure.isDeferrable, entriesSignature(structure)],
      effectiveOptions(accessMethod, structure.options),
    ].join();
  const lacksConstraint = wanted.root.structure.quotedConstraint && !root.structure.quotedConstraint;
  return (
    root.structure.tableOid === tableOid &&
    traits(root) === traits(wanted.root) &&
    (root.isValid || !isRebuildLeftover(root.name)) &&
    // Only a leaf's index can be made into a constraint.
    !(lacksConstraint && root.isPartitioned)
  );
}

function missingNode(parent: IndexNode, partition: UnindexedPartition): IndexNode {
  const { tableOid, quotedTable, quotedName, hasForeignPartition, isPartitioned } = partition;
  const structure: IndexStructure = {
    ...parent.structure,
    ...{ tableOid, quotedTable, quotedName, hasForeignPartition },
    quotedConstraint: parent.structure.quotedConstraint && splitName(quotedName)[1],
    ...{ attachedToOid: null, comment: null, constraintComment: null, quotedExtensions: null },
    ...{ isClustered: false, isReplicaIdentity: false },
  };
  return { ...parent, structure, isPartitioned, state: "missing", children: [] };
}

export function planRepairs(families: readonly Family[], byTable: FamiliesByTable): Repairs {
  const repairs: Repairs = { trees: new Map(), adopted: new Map() };
  function plan(family: Family): IndexNode | null {
    const gaps = groupBy(family.root.structure.unindexedPartitions, ({ parentTableOid }) => parentTableOid);
    function childFor(parent: IndexNode, partition: UnindexedPartition): IndexNode | null {
      const [existing] = (byTable.get(partition.tableOid) ?? [])
        .filter((other) => !repairs.adopted.has(other) && fits(other, family, partition.tableOid))
        .sort((a, b) => Number(b.root.isValid) - Number(a.root.isValid) || a.root.oid - b.root.oid);
      if (!existing) return fill(missingNode(parent, partition));
      repairs.adopted.set(existing, family);
      return plan(existing);
    }
    function fill(node: IndexNode): IndexNode | null {
      const children = [
        ...node.children.map(fill),
        ...(gaps.get(node.structure.tableOid) ?? []).map((partition) => childFor(node, partition)),
      ];
      return children.every((child) => child !== null) ? { ...node, children } : null;
    }
    const tree = toTree(family);
    return tree && fill(tree);
  }
  // An index higher up lacks more partitions, and goes first, since it may adopt one of the others.
  const broken = families
    .filter((family) => !family.root.isValid && isPartitionTree(family))
    .sort((a, b) => reach(b) - reach(a) || a.root.oid - b.root.oid);
  for (const family of broken) if (!repairs.adopted.has(family)) repairs.trees.set(family, plan(family));
  return repairs;
}

function reach({ root, members }: Family): number {
  return members.length + root.structure.unindexedPartitions.length;
}

function isAttached({ structure }: IndexNode): boolean {
  return structure.attachedToOid !== null;
}

/** The leaf with the constraint that its parent's demands. */
function constrained(leaf: IndexNode, parent: IndexNode): IndexNode {
  if (leaf.structure.quotedConstraint || !parent.structure.quotedConstraint) return leaf;
  const quotedConstraint = splitName(leaf.structure.quotedName)[1];
  return {
    ...leaf,
    isPrimary: parent.isPrimary,
    structure: { ...leaf.structure, quotedConstraint },
  };
}

/** An index that is built concurrently would check a deferrable key at once, and fail valid statements. */
function buildLeaf(leaf: IndexNode): string[] {
  const { isDeferrable, quotedName } = leaf.structure;
  if (leaf.state === "missing") return isDeferrable ? [] : createIndex(leaf);
  return leaf.state === "invalid"
    ? [`REINDEX INDEX ${isDeferrable ? "" : "CONCURRENTLY "}${quotedName};`]
    : [];
}

/** PostgreSQL checks a partitioned index only when a child is attached to it, or a partitioned child becomes valid. */
function needsRepeatedAttach({ state, children }: IndexNode): boolean {
  const triggersCheck = (child: IndexNode): boolean =>
    !isAttached(child) || (child.isPartitioned && child.state === "invalid");
  return state === "invalid" && !children.some(triggersCheck);
}

function completeLevel(level: IndexNode): string[] {
  const loose = level.children.filter((child) => !isAttached(child));
  const constraints = loose.flatMap((child) => {
    const wanted = constrained(child, level);
    return !child.isPartitioned && (child.state === "missing" || wanted !== child)
      ? addConstraint(wanted)
      : [];
  });
  const attached = needsRepeatedAttach(level) ? level.children.slice(0, 1) : loose;
  return [
    ...constraints,
    ...(level.state === "missing" ? createPartitioned(level) : []),
    ...attached.map((child) => attach(level, child)),
  ];
}

/** Builds the leaves anew beside the old ones, and swaps the whole tree in one transaction. */
function replace(tree: IndexNode, leaves: IndexNode[], levels: IndexNode[]): string[] {
  const spareName = ({ structure }: IndexNode): string =>
    `rebuilt_${tree.structure.tableOid}_${structure.tableOid}`;
  const rename = (leaf: IndexNode): string => {
    const [schema, name] = splitName(leaf.structure.quotedName);
    return `ALTER INDEX ${schema}.${spareName(leaf)} RENAME TO ${name};`;
  };
  // A leaf that was not attached outlives the drop, and so does its constraint.
  const afterDrop = (node: IndexNode, parent: IndexNode): IndexNode => {
    if (node.isPartitioned)
      return { ...node, children: node.children.map((child) => afterDrop(child, node)) };
    const keepsConstraint = !isAttached(node) && node.state !== "missing" && node.structure.quotedConstraint;
    if (!keepsConstraint) return constrained(node, parent);
    return { ...node, structure: { ...node.structure, quotedConstraint: null, constraintComment: null } };
  };
  return [
    ...leaves.flatMap((leaf) => (isAttached(leaf) ? createIndex(leaf, spareName(leaf)) : buildLeaf(leaf))),
    "BEGIN;",
    ...levels.filter((level) => level.state !== "missing" && !isAttached(level)).map(dropStatement),
    ...leaves.filter(isAttached).map(rename),
    ...assemble(afterDrop(tree, tree)),
    "COMMIT;",
  ];
}

/** `versionNumber` is the primary's. */
export function repair(tree: IndexNode | null, versionNumber: number): Advice {
  if (!tree) return NO_DEFINITION;
  const nodes = bottomUp(tree);
  const leaves = nodes.filter(({ isPartitioned }) => !isPartitioned);
  const levels = nodes.filter(({ isPartitioned }) => isPartitioned);
  const isStuck = levels.some(
    (level) =>
      (level.state === "invalid" && (level.structure.hasForeignPartition || level.children.length === 0)) ||
      (needsRepeatedAttach(level) && !validatesOnRepeatedAttach(versionNumber)),
  );
  if (tree.structure.isExclusion && (isStuck || nodes.some(({ state }) => state === "missing")))
    return noStatement(
      "Add the same exclusion constraint to each partition that lacks it, and attach its index.",
    );
  if (isStuck && tree.structure.isDeferrable)
    return noStatement(
      "The index can be made valid only by dropping its constraint and adding it again. Do that in a maintenance window.",
    );
  if (isStuck && nodes.some((node) => isAttached(node) && node.structure.hasDependents))
    return noStatement(
      "The index can be made valid only by recreating it, but other objects depend on its partitions. Drop those objects first.",
    );

  const common = {
    ...ROUTINE_SQL,
    effect: "other",
    blocksWrites: tree.structure.isDeferrable,
    undo: "There is nothing to undo: the statements only complete the index.",
    undoStatement: null,
  } as const;
  const builds = tree.structure.isDeferrable
    ? "ACCESS EXCLUSIVE on each partition while it is indexed, because the constraint is deferrable, so use a maintenance window. Then"
    : "SHARE UPDATE EXCLUSIVE on each partition while it is indexed, so reads and writes continue. Then";
  const action: Action = isStuck
    ? {
        purpose:
          "Build a new index on each partition and swap them in, because this server cannot make the index valid in place.",
        statement: replace(tree, leaves, levels).join("\n"),
        lock: `${builds} ${strongLock("the table and its partitions")}`,
        ...common,
      }
    : {
        purpose: "Give each partition a valid index, and attach it.",
        statement: [...leaves.flatMap(buildLeaf), ...levels.flatMap(completeLevel)].join("\n"),
        lock: `${builds} ${strongLock(tree.structure.quotedConstraint ? "each partition" : "each partition's index")}`,
        ...common,
      };
  const duplicates = tree.isUnique
    ? " The build fails if the table has duplicate keys, so remove those first."
    : "";
  return {
    actions: [action],
    cautions: [`Stop at the first error, as psql does with ON_ERROR_STOP.${duplicates}`],
  };
}
