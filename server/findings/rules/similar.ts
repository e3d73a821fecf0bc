import { accessMethodOf } from "../../catalog/model/access-methods.ts";
import { entriesSignature, type IndexKey } from "../../catalog/model/structure.ts";
import { formatBytes } from "../../platform/format/quantities.ts";
import { type Family, isUsersOwn, nameWithColumns, shortName, sizeOf } from "./families.ts";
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
    summary: (other) => `Duplicate of ${other}.`,
    cause:
      "Writes must update both indexes, but neither can simply be dropped: each backs a constraint or the replica identity, or other objects depend on it. Check whether one can do the work of both.",
    holds: (index, other) => (index.isUnique || index.structure.isExclusion) && rule(index) === rule(other),
  },
  {
    kind: "duplicate",
    causeKind: "reordered-unique-key",
    summary: (other) => `This index is unique on the same columns as ${other}, in a different order.`,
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
    summary: (other) => `This hash index is on the first column of the B-tree index ${other}.`,
    cause:
      "The B-tree can serve equality searches too, and writes must update both indexes. The hash index can still be faster on long values.",
    holds: (index, other) =>
      index.accessMethod === "hash" &&
      accessMethodOf(other).hasKeyOrder &&
      !index.structure.isExclusion &&
      index.structure.keys[0]?.value === other.structure.keys[0]?.value,
  },
  {
    kind: "redundant",
    causeKind: "gin-columns",
    summary: (other) => `All columns of this index are also in the GIN index ${other}.`,
    cause:
      "A GIN index can serve a search on any of its columns, and writes must update both indexes. The smaller index can still be faster.",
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
    );
    if (!other) continue;
    return {
      ...words,
      severity: "info",
      isSuspected: false,
      mustPersist: false,
      summary: summary(shortName(other.root)),
      evidence: evidence({
        "This index": root.definition ?? nameWithColumns(family, root),
        "Other index": other.root.definition ?? nameWithColumns(other, other.root),
        Size: formatBytes(sizeOf(family)),
      }),
      bytesAtStake: null,
      actions: [],
      cautions: [],
    };
  }
  return null;
}
