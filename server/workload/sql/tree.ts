import type { Node } from "libpg-query";

// A node of the parse tree is an object with one key, its kind: { ColumnRef: { fields, location } }. A field that
// can hold only one kind, such as the target of an UPDATE or an arm of a UNION, has no such wrapper.

type KeysOf<Union> = Union extends unknown ? keyof Union : never;
export type NodeKind = KeysOf<Node>;
export type NodeOf<Kind extends NodeKind> = Extract<Node, Record<Kind, unknown>>[Kind];

/** The node's fields, if it is of that kind. */
export function as<Kind extends NodeKind>(kind: Kind, node: Node | undefined): NodeOf<Kind> | undefined {
  return (node as Partial<Record<Kind, NodeOf<Kind>>> | undefined)?.[kind];
}

/** Visits each object in the tree with the key that holds it, parents first. Answering false skips its children. */
export function walk(tree: unknown, visit: (key: string, value: object) => unknown): void {
  if (typeof tree !== "object" || tree === null) return;
  for (const key in tree) {
    const value: unknown = tree[key as keyof typeof tree];
    if (typeof value === "object" && value !== null && visit(key, value) !== false) walk(value, visit);
  }
}

/** The arms of a set operation count as `SelectStmt`. */
export function findAll<Kind extends NodeKind>(kind: Kind, tree: unknown): NodeOf<Kind>[] {
  const found: NodeOf<Kind>[] = [];
  walk(tree, (key, value) => {
    const isArm = kind === "SelectStmt" && (key === "larg" || key === "rarg") && "op" in value;
    if (key === kind || isArm) found.push(value as NodeOf<Kind>);
  });
  return found;
}

/** The parts of a dotted name. A `*` is an empty string. */
export function namesOf(parts: Node[] | undefined): string[] {
  return (parts ?? []).map((part) => as("String", part)?.sval ?? "");
}

export function lastNameOf(parts: Node[] | undefined): string {
  return namesOf(parts).at(-1) ?? "";
}
