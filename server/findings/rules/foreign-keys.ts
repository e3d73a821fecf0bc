import type { ServedForeignKey } from "../../catalog/model/structure.ts";
import type { Family } from "./families.ts";

/** The keys that an index must stay for. Each is a table's or a partition's own. */
export type KeysServed = Map<Family, ServedForeignKey[]>;

function keysOf({ members }: Family): ServedForeignKey[] {
  return members.flatMap(({ isValid, structure }) => (isValid ? structure.foreignKeys : []));
}

/** The fullest server of a key is kept first, and may then stand in for the rest. */
function byFitness(a: Family, b: Family): number {
  const fullCount = (family: Family): number => keysOf(family).filter((key) => key.isFullyServed).length;
  return (
    fullCount(b) - fullCount(a) ||
    a.root.structure.keys.length - b.root.structure.keys.length ||
    a.root.oid - b.root.oid
  );
}

/** Those of the `idle` indexes that must stay, so that no foreign key loses its last index to all the advice together. */
export function findKeyIndexes(idle: readonly Family[], staying: readonly Family[]): KeysServed {
  const served = new Set<number>();
  const keep = (family: Family): void => {
    for (const { oid, isFullyServed } of keysOf(family)) if (isFullyServed) served.add(oid);
  };
  staying.forEach(keep);
  const needed: KeysServed = new Map();
  for (const family of idle.filter((one) => keysOf(one).length > 0).sort(byFitness)) {
    const keys = keysOf(family).filter(({ oid }) => !served.has(oid));
    if (keys.length === 0) continue;
    needed.set(family, keys);
    keep(family);
  }
  return needed;
}
