import { accessMethodOf } from "../../catalog/model/access-methods.ts";
import { entriesSignature, type IndexKey } from "../../catalog/model/structure.ts";
import { formatBytes } from "../../platform/format/quantities.ts";
import { type Family, isUsersOwn, sizeOf } from "./families.ts";
import { byClaimToStay } from "./overlap.ts";
import { evidence, type Raised, type Subject } from "./subject.ts";

// Indexes that may be needless, though the other cannot simply take over. They are named, with no statement.

interface Likeness extends Pick<Raised, "kind" | "causeKind" | "cause"> {
  summary(other: string): string;
  holds(index: Subject, other: Subject): boolean;
}

function hasAllKeys({ structure }: Subject, of: Subject): boolean {
  const isAmong = ({ value, comparison }: IndexKey): boolean =>
    structure.keys.some((key) => key.value === value && key.comparison === comparison);
  return of.structure.keys.every(isAmong);
}

function keyOrder({ structure }: Subject): string {
  return JSON.stringify(structure.keys.map(({ value }) => value));
}

function rule({ accessMethod, isUnique, structure }: Subject): string {
  return [
    accessMethod,
    isUnique,
    structure.isExclusion,
    structure.isDeferrable,
    entriesSignature(structure),
  ].join();
}

const LIKENESSES: Likeness[] = [
  {
    kind: "duplicate",
    causeKind: "same-keys-both-bound",
    summary: (other) => `It has the same keys as ${other}.`,
    cause:
      "Each write pays for both, but neither can simply be dropped: each backs a constraint or the replica identity, or other objects depend on it. See whether one can do the work of both.",
    holds: (index, other) => (index.isUnique || index.structure.isExclusion) && rule(index) === rule(other),
  },
  {
    kind: "duplicate",
    causeKind: "reordered-unique-key",
    summary: (other) => `It is unique on the same columns as ${other}, in another order.`,
    cause:
      "Each write checks the same key twice. The two orders serve different queries, so both may be needed.",
    holds: (index, other) =>
      index.isUnique &&
      other.isUnique &&
      hasAllKeys(index, other) &&
      hasAllKeys(other, index) &&
      keyOrder(index) !== keyOrder(other),
  },
  {
    kind: "redundant",
    causeKind: "hash-beside-btree",
    summary: (other) => `It is a hash index on the first column of the B-tree ${other}.`,
    cause:
      "A B-tree finds equal values too, and each write pays for both. On long values the hash index can be the faster.",
    holds: (index, other) =>
      index.accessMethod === "hash" &&
      accessMethodOf(other).hasKeyOrder &&
      !index.structure.isExclusion &&
      index.structure.keys[0]?.value === other.structure.keys[0]?.value,
  },
  {
    kind: "redundant",
    causeKind: "gin-columns",
    summary: (other) => `All its columns are also in the GIN index ${other}.`,
    cause:
      "A GIN index serves any of its columns, and each write pays for both. The smaller one can be the faster.",
    holds: (index, other) =>
      index.accessMethod === "gin" &&
      other.accessMethod === "gin" &&
      hasAllKeys(other, index) &&
      keyOrder(index) !== keyOrder(other),
  },
];

/** `others` are the indexes on its table that no finding advises dropping. Of a like pair, one is named. */
export function similar(family: Family, others: Family[]): Raised | null {
  const { root } = family;
  if (!root.isValid || !isUsersOwn(family)) return null;
  for (const { holds, summary, ...words } of LIKENESSES) {
    const other = others.find(
      (one) =>
        one.root.isValid &&
        one.root.structure.predicate === root.structure.predicate &&
        holds(root, one.root) &&
        (!holds(one.root, root) ||
          one.members.length > family.members.length ||
          byClaimToStay(one, family) < 0),
    )?.root;
    if (!other) continue;
    return {
      ...words,
      severity: "info",
      isSuspected: false,
      mustPersist: false,
      summary: summary(other.structure.quotedName),
      evidence: evidence({
        "This index": root.definition,
        "The other": other.definition ?? other.structure.quotedName,
        Size: formatBytes(sizeOf(family)),
      }),
      bytesAtStake: null,
      actions: [],
      cautions: [],
    };
  }
  return null;
}
