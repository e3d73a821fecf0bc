import {
  affects,
  differencesOnStandby,
  hasPassedSince,
  standingChanges,
} from "../../../catalog/collations.ts";
import { accessMethodOf } from "../../../catalog/model/access-methods.ts";
import {
  type Collation,
  type CollationChange,
  type CollationDifference,
  type CollationState,
  DEFAULT_COLLATION_OID,
  type RecordedIndex,
} from "../../../catalog/model/collations.ts";
import { formatCount, formatCounted, formatNames } from "../../../platform/format/quantities.ts";
import { rebuildCautions } from "../../actions/actions.ts";
import { refreshVersion } from "../../actions/collations.ts";
import { duplicatesCaution, listDuplicates, rebuildDistrusted } from "../../actions/duplicates.ts";
import { checkInFull } from "../../actions/integrity.ts";
import type { Action } from "../../model.ts";
import {
  type CheckResult,
  evidence,
  isCorrupt,
  present,
  type Raised,
  type RuleContext,
  type Subject,
} from "../subject.ts";

// Names the indexes that a collation has changed under, or that a standby reads by another collation library.

/** One reason to distrust one index. */
interface Doubt
  extends CollationDifference,
    Partial<Pick<CollationChange, "noticedAt" | "isOnlyReported" | "mayBeNewer">> {
  collation: Collation;
  places: string[];
  /** The order has changed, and the index is known to rest on it. */
  isReordered: boolean;
  /** The standby that differs from the primary. Null for a change over time. */
  standbyName: string | null;
}

function nameOf({ oid, quotedName }: Collation): string {
  return oid === DEFAULT_COLLATION_OID
    ? "the database's default collation"
    : `the collation ${quotedName.replace(/^pg_catalog\./, "")}`;
}

function formatVersions([from, to]: NonNullable<CollationDifference["versions"]>): string {
  return `from ${from ?? "none"} to ${to ?? "none"}`;
}

/** Gives an index's doubts, worst first. */
function doubtFinder(state: CollationState): (subject: Subject, index: RecordedIndex) => Doubt[] {
  const { record, nodes } = state;
  const collations = new Map(record.collations.map((collation) => [collation.oid, collation]));
  const standbys = nodes.flatMap((node) =>
    record.isOfStandby
      ? []
      : [...(differencesOnStandby(record, node) ?? [])].map((found) => ({ node, found })),
  );
  return (subject, index) => {
    const statuses = subject.integrity ?? [];
    function toDoubt(oid: number, difference: CollationDifference, standbyName: string | null): Doubt[] {
      const collation = collations.get(oid);
      const uses = index.uses.filter(({ collationOid }) => collationOid === oid);
      const isReordered = difference.order !== null && uses.some(({ needs }) => needs === "order");
      const places = [...new Set(uses.map(({ place }) => place))];
      return collation ? [{ ...difference, collation, places, isReordered, standbyName }] : [];
    }
    const onStandbys = standbys.flatMap(({ node, found }) => {
      const hasPassed = statuses.some(
        (status) => status.serverId === node.serverId && hasPassedSince(status, node.since, record.since),
      );
      return affects(index, ...found) && !hasPassed ? toDoubt(...found, node.serverName) : [];
    });
    const overTime = standingChanges(index, statuses, state).flatMap((change) =>
      toDoubt(change.collationOid, change, null),
    );
    return [...overTime, ...onStandbys].sort((a, b) => Number(b.isReordered) - Number(a.isReordered));
  };
}

type Words = Pick<Raised, "summary" | "cause" | "causeKind">;

const NOT_CORRUPTION =
  "A changed version alone is not corruption: most new versions sort as the old ones did.";

function wordsForStandby({ collation, isReordered, standbyName }: Doubt, index: string): Words {
  const cause = `A standby copies the primary's index pages, and searches them with its own ${collation.provider} library. A rebuild does not help, and after a failover, writes would damage the index.`;
  return isReordered
    ? {
        summary: `The standby ${standbyName} sorts by ${nameOf(collation)} differently from its primary, so queries there may miss rows of ${index}.`,
        cause,
        causeKind: "standby-order",
      }
    : {
        summary: `The standby ${standbyName} has another version of ${nameOf(collation)} than its primary, and ${index} depends on it.`,
        cause: `${cause} Another version alone is not corruption.`,
        causeKind: "standby-version",
      };
}

function wordsFor(doubt: Doubt, subject: Subject): Words {
  const { isUnique } = subject;
  const { collation, versions, isReordered, isCaseChanged, isOnlyReported } = doubt;
  const [name, index] = [nameOf(collation), isUnique ? "this unique index" : "this index"];
  if (doubt.standbyName !== null) return wordsForStandby(doubt, index);
  const library = `The ${collation.provider} library or its locale has changed, as it does in an upgrade of the operating system, the container image or PostgreSQL, or in a failover to another machine.`;
  if (isReordered)
    return {
      summary: `The sort order of ${name} has changed, so ${index} may miss rows${isUnique ? " and let duplicates in" : ""}.`,
      cause: `${library} Leafwatch's test strings now sort differently. The index is damaged if it holds strings whose order has changed.`,
      causeKind: "order",
    };
  if (!versions)
    return {
      summary: `The rules of ${name} have changed, and ${index} may depend on them.`,
      cause: `${library} The index is damaged only if an expression of it now gives another result for some row.`,
      causeKind: isCaseChanged ? "case" : "function",
    };
  const changed = `The version of ${name} has changed ${formatVersions(versions)}`;
  if (isCorrupt(subject))
    return { summary: `${changed}, and ${index} is corrupt.`, cause: library, causeKind: "version" };
  const tried = isOnlyReported
    ? "Leafwatch has not seen how the old version sorted."
    : doubt.order || isCaseChanged
      ? "Leafwatch's test strings show a change, but it is not known to touch this index."
      : collation.behavior && "Leafwatch's test strings sort as before, though others may not.";
  return {
    summary: `${changed}, and ${index} has not been checked in full since.`,
    cause: present(library, NOT_CORRUPTION, tried).join(" "),
    causeKind: "version",
  };
}

function actionsFor(subject: Subject, doubts: Doubt[]): Action[] {
  const overTime = doubts.filter(({ standbyName }) => standbyName === null);
  const check =
    accessMethodOf(subject).hasLeaves && checkInFull(subject, overTime.length > 0 ? "first" : "differing");
  if (overTime.length === 0) return present(check);
  const rebuilds = rebuildDistrusted(subject)
    .filter(({ effect }) => effect === "rebuild")
    .map((action) =>
      check ? { ...action, purpose: `${action.purpose} Skip this if the full check has passed.` } : action,
    );
  const refreshes = overTime.map(({ collation }) =>
    refreshVersion(
      collation,
      "Last, and only once every index that depends on the collation has been rebuilt or passed a full check, record the new version. This ends the server's warning, and mends nothing.",
    ),
  );
  return present(listDuplicates(subject), check, ...rebuilds, ...refreshes);
}

function cautionsFor(subject: Subject, doubts: Doubt[], { record }: CollationState): string[] {
  const standbys = [...new Set(doubts.flatMap(({ standbyName }) => standbyName ?? []))];
  const overTime = doubts.filter(({ standbyName }) => standbyName === null);
  const onStandbys =
    standbys.length > 0 &&
    `Give ${formatNames(standbys, 3)} the same collation library as the primary. Until then, send no queries there, and do not fail over to it.`;
  if (overTime.length === 0) return present(onStandbys);
  return present(
    onStandbys,
    record.isOfStandby &&
      "Only a standby was read. Check the primary first: if only the standby's library has changed, a rebuild does not help.",
    overTime.every(({ mayBeNewer }) => mayBeNewer) &&
      "The index was built between the two snapshots that surround the change. It is sound if that was after the change.",
    overTime.every(({ isOnlyReported, mayBeNewer }) => isOnlyReported && !mayBeNewer) &&
      "PostgreSQL does not record which version built an index. One that was built or rebuilt since the change is sound.",
    record.serverId !== null &&
      accessMethodOf(subject).hasLeaves &&
      "A check in a shell stores nothing. Only one that is started on the Integrity tab closes this finding.",
    duplicatesCaution(subject),
    ...rebuildCautions({ ...subject, outlook: null }),
  );
}

function raise(
  subject: Subject,
  doubts: [Doubt, ...Doubt[]],
  byCollation: Map<Collation, Subject[]>,
  state: CollationState,
): Raised {
  const [worst] = doubts;
  const { collation, versions, standbyName, noticedAt } = worst;
  const alike = byCollation.get(collation) ?? [];
  const others = [...new Set(doubts.map((doubt) => doubt.collation))].filter((other) => other !== collation);
  return {
    kind: "collation-changed",
    severity: worst.isReordered && !worst.mayBeNewer ? "critical" : "warning",
    isSuspected: worst.mayBeNewer === true,
    mustPersist: false,
    ...wordsFor(worst, subject),
    evidence: evidence({
      Collation: `${collation.oid === DEFAULT_COLLATION_OID ? "default" : collation.quotedName} (${collation.provider}, ${collation.locale})`,
      "Used in": formatNames(
        worst.places.map((place) => `its ${place}`),
        3,
      ),
      Version:
        versions &&
        (standbyName
          ? `${versions[0] ?? "none"} on the primary, ${versions[1] ?? "none"} on the standby`
          : formatVersions(versions)),
      "Sort order": worst.order,
      "Case mapping": worst.isCaseChanged && "Changed",
      Noticed:
        state.record.serverId !== null && noticedAt && `${noticedAt.slice(0, 16).replace("T", " ")} UTC`,
      "Indexes affected":
        alike.length > 1 &&
        `${formatCount(alike.length)} (${formatCount(alike.filter(({ isUnique }) => isUnique).length)} unique)`,
      "Also changed": formatNames(others.map(nameOf), 3),
    }),
    bytesAtStake: null,
    actions: actionsFor(subject, doubts),
    cautions: cautionsFor(subject, doubts, state),
  };
}

/** The subjects that depend on a collation. An invalid index answers no query, and is built anew to become valid. */
function findDoubts<One extends Subject>(
  subjects: readonly One[],
  state: CollationState,
): { subject: One; index: RecordedIndex; doubts: Doubt[] }[] {
  const recorded = new Map(state.record.indexes.map((index) => [index.oid, index]));
  const doubtsOf = doubtFinder(state);
  return subjects.flatMap((subject) => {
    const index = subject.isValid && recorded.get(subject.oid);
    return index ? { subject, index, doubts: doubtsOf(subject, index) } : [];
  });
}

export function checkCollations<One extends Subject>(
  subjects: readonly One[],
  { collationState: state }: RuleContext,
): Map<One, CheckResult> {
  if (!state) return new Map();
  const found = findDoubts(subjects, state);
  const byCollation = new Map<Collation, Subject[]>(
    state.record.collations.map((collation) => [collation, []]),
  );
  for (const { subject, doubts } of found)
    for (const collation of new Set(doubts.map((doubt) => doubt.collation)))
      byCollation.get(collation)?.push(subject);
  const troubled = state.record.collations.filter(({ problem }) => problem);
  return new Map(
    found.map(({ subject, index, doubts: [worst, ...rest] }): [One, CheckResult] => {
      if (worst) return [subject, raise(subject, [worst, ...rest], byCollation, state)];
      const untried = troubled.find(({ oid }) => index.uses.some(({ collationOid }) => collationOid === oid));
      return [subject, untried?.problem ? { ...untried.problem, withdrawsFinding: true } : "clear"];
    }),
  );
}

/** The last step after a change, about the database: no index is left in doubt, and the server still warns. */
export function outdatedVersions(
  subjects: readonly Subject[],
  { collationState: state }: RuleContext,
): CheckResult {
  if (!state || state.record.isOfStandby) return "clear";
  const { collations, indexes } = state.record;
  const usedOids = new Set(indexes.flatMap(({ uses }) => uses.map(({ collationOid }) => collationOid)));
  const doubted = new Set(
    findDoubts(subjects, state).flatMap(({ doubts }) => doubts.map(({ collation }) => collation)),
  );
  const due = collations.flatMap((collation) => {
    const isRead = collation.oid === DEFAULT_COLLATION_OID || usedOids.has(collation.oid);
    const action = refreshVersion(collation, `Record the new version of ${nameOf(collation)}.`);
    return isRead && action && !doubted.has(collation) ? { collation, action } : [];
  });
  if (!due[0]) return "clear";
  const which = due.length === 1 ? nameOf(due[0].collation) : formatCounted(due.length, "collation");
  return {
    ...{
      kind: "collation-version",
      severity: "info",
      isSuspected: false,
      mustPersist: false,
      bytesAtStake: null,
    },
    summary: `No index is left to check or rebuild, and the catalog still has the old version of ${which}.`,
    cause: "PostgreSQL warns of the mismatch in every session until the version is refreshed.",
    causeKind: "unrefreshed",
    evidence: due.map(({ collation }) => ({
      label: collation.oid === DEFAULT_COLLATION_OID ? "Default collation" : collation.quotedName,
      value: `${collation.recordedVersion} in the catalog, ${collation.actual?.version} in the library`,
    })),
    actions: due.map(({ action }) => action),
    cautions: [
      "Leafwatch checks only indexes. Check constraints, generated columns and the bounds of range partitions can depend on a collation too.",
    ],
  };
}
