import { accessMethodOf } from "../../catalog/model/access-methods.ts";
import type { IndexKey } from "../../catalog/model/structure.ts";
import { formatBytes, formatCount, PAGE_BYTES } from "../../platform/format/quantities.ts";
import { dropInFavourOf } from "../actions/drop.ts";
import {
  clausesOf,
  effectiveOptions,
  type FamiliesByTable,
  type Family,
  hasDependents,
  isUsersOwn,
  type Member,
  nameWithColumns,
  neighbours,
  shortName,
  sizeOf,
} from "./families.ts";
import { evidence, isCorrupt, present, type Raised, type Subject, severityOf } from "./subject.ts";

// Indexes that another on the same table makes needless.

/** A B-tree reads backwards as well, so an order serves its exact mirror image too. */
function startsWith(keys: IndexKey[], start: IndexKey[]): boolean {
  const matches = (isMirrored: boolean): boolean =>
    start.every(({ value, comparison, isDescending, hasNullsFirst }, at) => {
      const key = keys[at];
      return (
        key?.value === value &&
        key.comparison === comparison &&
        (key.isDescending !== isDescending) === isMirrored &&
        (key.hasNullsFirst !== hasNullsFirst) === isMirrored
      );
    });
  return matches(false) || matches(true);
}

function holdsEntriesOf({ structure: kept }: Member, { structure: needless }: Member): boolean {
  const columns = [...kept.keys.map(({ value }) => value), ...kept.included];
  return (
    kept.predicate === needless.predicate &&
    startsWith(kept.keys, needless.keys) &&
    needless.included.every((column) => columns.includes(column))
  );
}

/** Two trees can differ and yet print alike, as a literal and its cast may. */
function printsAlike(keeper: Family, kept: Member, other: Family, needless: Member): boolean {
  const { predicate, keys } = needless.structure;
  if (predicate === null && !keys.some(({ isExpression }) => isExpression)) return false;
  const clauses = clausesOf(keeper, kept);
  return clauses !== null && JSON.stringify(clauses) === JSON.stringify(clausesOf(other, needless));
}

/** Whether `keeper` serves every query and enforces every rule that `other` does, on each of its partitions. */
export function covers(keeper: Family, other: Family): boolean {
  const { accessMethod, isUnique } = other.root;
  if (keeper.root.accessMethod !== accessMethod || (isUnique && !keeper.root.isUnique)) return false;
  return other.members.every((needless) => {
    const kept = keeper.byTable.get(needless.structure.tableOid);
    if (!kept?.isValid) return false;
    const [ours, theirs] = [kept.structure, needless.structure];
    const hasSameKeys = ours.keys.length === theirs.keys.length;
    const isAsStrict = hasSameKeys && !ours.isDeferrable && (ours.nullsAreEqual || !theirs.nullsAreEqual);
    return (
      (isUnique ? isAsStrict : hasSameKeys || accessMethodOf({ accessMethod }).hasKeyOrder) &&
      (holdsEntriesOf(kept, needless) || printsAlike(keeper, kept, other, needless)) &&
      effectiveOptions(accessMethod, ours.options) === effectiveOptions(accessMethod, theirs.options)
    );
  });
}

export function isTrusted({ root, leaves }: Family): boolean {
  return !isCorrupt(root) && !leaves.some(isCorrupt);
}

/** The sound indexes that a corrupt one covers. They must stay, even if queries use only the corrupt one. */
export function findSoundTwins(families: readonly Family[], byTable: FamiliesByTable): Family[] {
  const corrupt = families.filter((family) => !isTrusted(family));
  if (corrupt.length === 0) return [];
  return families.filter(
    (family) =>
      isTrusted(family) &&
      neighbours(family, byTable).some((other) => corrupt.includes(other) && covers(other, family)),
  );
}

/** Something other than queries needs this very index, or it cannot be dropped and restored. */
export function hasDuties(family: Family): boolean {
  const { isUnique, structure: top } = family.root;
  const isBound = ({ isPrimary, structure }: Member): boolean =>
    isPrimary ||
    structure.isReplicaIdentity ||
    structure.isExclusion ||
    structure.isDeferrable ||
    (structure.quotedConstraint !== null && top.quotedConstraint === null);
  // A unique index's copies on chunks or shards may back constraints that cannot be seen or restored.
  const isCopiedKey = isUnique && top.tableKind !== "ordinary";
  return isCopiedKey || family.members.some(isBound) || hasDependents(family) || !isUsersOwn(family);
}

/** Twins that have taken the same writes differ by far less. */
const BLOATED_RATIO = 1.25;

/** Larger than a lower `fillfactor` explains. The catalog's sizes stand in where one was not measured. */
function isLargerTwin({ root: index }: Family, { root: twin }: Family): boolean {
  const isMeasured = index.figures.sizeBytes !== null && twin.figures.sizeBytes !== null;
  const bytesOf = ({ figures, activity }: Subject): number =>
    (isMeasured ? figures.sizeBytes : null) ?? (activity?.indexPages ?? 0) * PAGE_BYTES;
  const explained = Math.max(1, (twin.fillFactorPercent ?? 100) / (index.fillFactorPercent ?? 100));
  const [bytes, dueBytes] = [bytesOf(index), explained * bytesOf(twin)];
  return dueBytes > 0 && bytes >= BLOATED_RATIO * dueBytes && bytes - dueBytes >= index.thresholds.tinyBytes;
}

/**
 * Of equals, the one that is most relied on stays, then one that is not bloated, and then the older. An open finding keeps its choice, or
 * somebody could follow yesterday's advice on one index and today's on the other.
 */
export function byClaimToStay(a: Family, b: Family, bloated?: ReadonlySet<Family>): number {
  // IVFFlat fixes its lists when it is built, so the newer one was trained on more of the table.
  const { isTrained } = accessMethodOf(a.root);
  const claims = (family: Family, { root } = family): unknown[] => [
    root.isPrimary,
    hasDuties(family),
    root.structure.quotedConstraint,
    !root.open.duplicate,
    root.structure.isClustered,
    root.structure.statisticsTargets.length,
    !isTrained && !bloated?.has(family),
    !isTrained && root.usage?.scanCount,
  ];
  const [ofA, ofB] = [claims(a), claims(b)];
  const byAge = (a.root.oid - b.root.oid) * (isTrained ? -1 : 1);
  return ofA.map((claim, at) => Number(Boolean(ofB[at])) - Number(Boolean(claim))).find(Boolean) ?? byAge;
}

/** Gives each needless index its keeper. A keeper is never needless itself, so all the advice can be followed. */
export function findKeepers(
  families: readonly Family[],
  byTable: FamiliesByTable,
  reserved: ReadonlySet<Family>,
): Map<Family, Family> {
  const mayGo = (family: Family): boolean =>
    family.root.isValid && !reserved.has(family) && !hasDuties(family);
  const coverers = new Map(
    families
      .filter(mayGo)
      .map((family) => [family, neighbours(family, byTable).filter((other) => covers(other, family))]),
  );
  const bloated = new Set(
    [...coverers].flatMap(([family, others]) =>
      others.some((other) => coverers.get(other)?.includes(family) && isLargerTwin(family, other))
        ? family
        : [],
    ),
  );
  const outranks = (a: Family, b: Family): boolean =>
    !coverers.get(a)?.includes(b) || byClaimToStay(a, b, bloated) < 0;
  const needless = new Set(
    [...coverers].flatMap(([family, others]) =>
      others.some((other) => outranks(other, family)) ? family : [],
    ),
  );
  const keepers = new Map<Family, Family>();
  for (const family of needless) {
    const [keeper] = (coverers.get(family) ?? [])
      .filter((other) => !needless.has(other))
      .sort(
        (a, b) => a.root.structure.keys.length - b.root.structure.keys.length || byClaimToStay(a, b, bloated),
      );
    if (keeper) keepers.set(family, keeper);
  }
  return keepers;
}

export function overlap(family: Family, keeper: Family, byTable: FamiliesByTable): Raised {
  const { root } = family;
  const { structure, usage, thresholds } = root;
  const kept = keeper.byTable.get(structure.tableOid) ?? keeper.root;
  const kind = kept.structure.keys.length === structure.keys.length ? "duplicate" : "redundant";
  const other = shortName(kept);
  const hasMoreColumns = kind === "redundant" || kept.structure.included.length > structure.included.length;
  // A partition's index has figures of its own. An inner level has none.
  const compared = kept === keeper.root ? keeper.root : keeper.leaves.find((leaf) => leaf === kept);
  const bytes = sizeOf(family);
  const keeperBytes = bytes === null ? null : (compared?.figures.sizeBytes ?? null);
  const isLeaner =
    Boolean(usage?.scanCount) && bytes !== null && keeperBytes !== null && keeperBytes > 2 * bytes;
  const isMirrored = kept.structure.keys[0]?.isDescending !== structure.keys[0]?.isDescending;
  const isMinor = bytes !== null && bytes < thresholds.tinyBytes;
  const scans = structure.tableKind !== "distributed" && usage && compared?.usage;
  const { actions, cautions } = dropInFavourOf(keeper, family, byTable);
  return {
    kind,
    severity: isMinor || (isLeaner && kind === "redundant") ? "info" : severityOf(root, kind, bytes),
    isSuspected: false,
    mustPersist: false,
    summary: hasMoreColumns ? `Covered by ${nameWithColumns(keeper, kept)}.` : `Duplicate of ${other}.`,
    cause: `${other} can serve every query that this index serves${isMirrored ? ", with a backward scan" : ""}${root.isUnique ? ", and enforces the same uniqueness" : ""}. Writes must update both indexes.`,
    causeKind: kind === "duplicate" ? "same-keys" : "leading-keys",
    evidence: evidence({
      "This index": root.definition ?? nameWithColumns(family, root),
      "Index to keep": kept.definition ?? nameWithColumns(keeper, kept),
      Size: formatBytes(bytes),
      "Index scans": scans && formatCount(usage.scanCount),
      "Size of the index to keep": formatBytes(keeperBytes),
      "Scans of the index to keep": scans && formatCount(scans.scanCount),
    }),
    bytesAtStake: bytes,
    actions,
    cautions: present(
      ...cautions,
      isLeaner &&
        "This index is in use, and is less than half the size of the other. Queries that switch to the other index will read more pages.",
      structure.quotedConstraint &&
        "First search your code for the constraint's name, as used in ON CONFLICT ON CONSTRAINT.",
      structure.isClustered &&
        "The table is clustered on this index. After the drop, use the other index for CLUSTER.",
    ),
  };
}
