import type { IndexStructure } from "../../catalog/model/structure.ts";
import { dropStatement } from "../../findings/actions/drop.ts";
import { createIndex, type IndexNode, recreate } from "../../findings/actions/index-tree.ts";
import { parseDefinition } from "../../findings/actions/sql-text.ts";
import type { Proof } from "../model.ts";

export interface KeptIndex extends Pick<IndexNode, "isUnique" | "isPrimary" | "isPartitioned"> {
  accessMethod: string;
  definition: string | null;
  structure: IndexStructure;
}

function toNode(index: KeptIndex, children: IndexNode[] = []): IndexNode | null {
  const clauses = parseDefinition(index.definition, index.structure);
  return clauses && { ...index, clauses, children, state: "valid" };
}

function createAgain(index: KeptIndex, partitions: KeptIndex[]): string[] | null {
  const { structure } = index;
  if (structure.isExclusion) return null;
  const leaves = partitions.flatMap((partition) => toNode(partition) ?? []);
  const isTree = structure.tableKind !== "hypertable";
  const tree = toNode({ ...index, isPartitioned: isTree && index.isPartitioned }, isTree ? leaves : []);
  if (!tree || (isTree && leaves.length < partitions.length)) return null;
  if (structure.innerIndexes.length === 0) return recreate(tree);
  if (structure.quotedConstraint) return null;
  // Without ONLY, the last statement makes the levels in between, and attaches the leaves' indexes.
  const whole = { ...tree, structure: { ...structure, hasForeignPartition: true } };
  return [...leaves, whole].flatMap((node) => createIndex(node));
}

/** Null for a rebuild, which has no undo, and where what was kept of a dropped index is not enough to make it again. */
export function undoOf(change: Proof["change"], index: KeptIndex, partitions: KeptIndex[]): string | null {
  if (change === "created") return dropStatement(index);
  const statements = change === "dropped" && createAgain(index, partitions);
  if (!statements) return null;
  const { keys, quotedTable } = index.structure;
  // The statistics on its expressions went with the index, and the old plans may not return without them.
  if (keys.some(({ isExpression }) => isExpression)) statements.push(`ANALYZE ${quotedTable};`);
  return statements.join("\n");
}
