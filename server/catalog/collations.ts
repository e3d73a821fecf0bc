import {
  type CollatedIndex,
  type Collation,
  type CollationChange,
  type CollationDifference,
  type CollationRecord,
  type CollationState,
  type CollationSurvey,
  hasMismatch,
  type NodeCollations,
  probesIn,
  type RecordedIndex,
} from "./model/collations.ts";
import type { IntegrityStatus } from "./model/integrity.ts";

// Keeps our own record of a database's collations, since REFRESH VERSION erases the server's and mends nothing.

const SIGNS = ["<", "=", ">"];

function findReordering(before: number[], now: number[], encoding: string): string | null {
  const count = Math.min(before.length, now.length);
  const compare = (ranks: number[], a: number, b: number): string | undefined =>
    SIGNS[1 + Math.sign((ranks[a] ?? 0) - (ranks[b] ?? 0))];
  const probes = probesIn(encoding);
  for (let b = 1; b < count; b += 1) {
    for (let a = 0; a < b; a += 1) {
      const [was, is] = [compare(before, a, b), compare(now, a, b)];
      if (was === is) continue;
      if (b >= probes.length) return "Characters outside ASCII sort differently";
      return `'${probes[a]}' ${is} '${probes[b]}' instead of '${probes[a]}' ${was} '${probes[b]}'`;
    }
  }
  return null;
}

/** Null if they agree in all that is known of both. */
function differenceOf(before: Collation, now: Collation, encoding: string): CollationDifference | null {
  const [was, is] = [before.behavior, now.behavior];
  const order = was && is && findReordering(was.ranks, is.ranks, encoding);
  const isCaseChanged = was !== null && is !== null && was.caseDigest !== is.caseDigest;
  const versions: CollationDifference["versions"] =
    before.actual && now.actual && before.actual.version !== now.actual.version
      ? [before.actual.version, now.actual.version]
      : null;
  return order || isCaseChanged || versions ? { versions, order, isCaseChanged } : null;
}

/** By the collation's OID. Both lists are of one major. */
function differencesOf(
  before: Collation[],
  now: Collation[],
  encoding: string,
): Map<number, CollationDifference> {
  const known = new Map(before.map((collation) => [collation.oid, collation]));
  return new Map(
    now.flatMap((collation) => {
      const other = known.get(collation.oid);
      const difference = other && differenceOf(other, collation, encoding);
      return difference ? [[collation.oid, difference]] : [];
    }),
  );
}

/** A new version may have changed anything. Short of that, an index minds only what it uses. */
export function affects(
  { uses }: CollatedIndex,
  collationOid: number,
  { versions, order, isCaseChanged }: CollationDifference,
): boolean {
  const hasChanged = { order: order !== null, case: isCaseChanged, function: true };
  return uses.some(
    (use) => use.collationOid === collationOid && (versions !== null || hasChanged[use.needs]),
  );
}

/** What could not be read this time, or is no longer used, is kept to compare a later reading with. */
function withEarlier(before: Collation[], now: Collation[]): Collation[] {
  const all = new Map(before.map((collation) => [collation.oid, collation]));
  const read = now.map((collation) => {
    const earlier = all.get(collation.oid);
    all.delete(collation.oid);
    const { actual = null, behavior = null } = earlier ?? {};
    return { ...collation, actual: collation.actual ?? actual, behavior: collation.behavior ?? behavior };
  });
  return [...read, ...all.values()];
}

/** pg_upgrade keeps the OIDs and files of indexes, but gives collations new OIDs. */
function acrossUpgrade(record: CollationRecord, { collations }: CollationSurvey): CollationRecord {
  const oids = new Map(
    record.collations.flatMap(({ oid, quotedName }) => {
      const successor = collations.find((one) => one.quotedName === quotedName);
      return successor ? [[oid, successor.oid]] : [];
    }),
  );
  return {
    ...record,
    collations: record.collations.flatMap((one) =>
      oids.has(one.oid) ? { ...one, oid: oids.get(one.oid) ?? 0 } : [],
    ),
    indexes: record.indexes.map((index) => ({
      ...index,
      changes: index.changes.map((one) => ({ ...one, collationOid: oids.get(one.collationOid) ?? 0 })),
    })),
  };
}

/**
 * Finds the recorded index that has the same entries. ALTER TYPE can hand a file on to a new OID, and SET TABLESPACE
 * copies it to a new file. Any other new file was built anew.
 */
function contentFinder(known: RecordedIndex[]): (index: CollatedIndex) => RecordedIndex | undefined {
  const fileOf = ({ tablespaceOid, fileNode }: CollatedIndex): string => `${tablespaceOid} ${fileNode}`;
  const byFile = new Map(known.map((index) => [fileOf(index), index]));
  const byOid = new Map(known.map((index) => [index.oid, index]));
  return (index) => {
    const moved = byOid.get(index.oid);
    return byFile.get(fileOf(index)) ?? (moved?.tablespaceOid === index.tablespaceOid ? undefined : moved);
  };
}

interface Noticed extends Omit<CollationChange, "mayBeNewer"> {
  /** Its version in the catalog was brought up to date too. */
  wasRefreshed: boolean;
}

/** A mismatch that the last reading had already is no news, so it does not touch the indexes built since. */
function notice(before: Collation | undefined, now: Collation, encoding: string, at: string): Noticed[] {
  const seen = before && differenceOf(before, now, encoding);
  const isNewMismatch =
    hasMismatch(now) && !(before?.actual && before.recordedVersion === now.recordedVersion);
  if (!seen && !isNewMismatch) return [];
  const reported: Noticed["versions"] = isNewMismatch
    ? [now.recordedVersion, now.actual?.version ?? null]
    : null;
  return [
    {
      ...{ collationOid: now.oid, noticedAt: at, isOnlyReported: !seen },
      ...{ order: null, isCaseChanged: false, ...seen, versions: seen?.versions ?? reported },
      wasRefreshed: !hasMismatch(now) && before?.recordedVersion !== now.recordedVersion,
    },
  ];
}

/** A change back to the old version undoes nothing: entries were written in between. */
function withChange(changes: CollationChange[], change: CollationChange): CollationChange[] {
  const earlier = changes.find(({ collationOid }) => collationOid === change.collationOid);
  if (!earlier) return [...changes, change];
  const merged: CollationChange = {
    ...change,
    versions: change.versions ?? earlier.versions,
    order: change.order ?? earlier.order,
    isCaseChanged: change.isCaseChanged || earlier.isCaseChanged,
    isOnlyReported: change.isOnlyReported || earlier.isOnlyReported,
  };
  return changes.map((one) => (one === earlier ? merged : one));
}

type Reader = Pick<CollationRecord, "serverId" | "isOfStandby">;

/** The record after a new reading. Changes that it brought to light have `at` as their time. */
export function advanceRecord(
  stored: CollationRecord | null,
  survey: CollationSurvey,
  reader: Reader,
  at: string,
): CollationRecord {
  const before = stored && stored.major !== survey.major ? acrossUpgrade(stored, survey) : stored;
  // A standby builds no index, so it says nothing of how another node used to sort.
  const isComparable = before && !(before.isOfStandby && before.serverId !== reader.serverId);
  const earlier = isComparable ? before.collations : [];
  const noticed = survey.collations.flatMap((now) =>
    notice(
      earlier.find(({ oid }) => oid === now.oid),
      now,
      survey.encoding,
      at,
    ),
  );
  const findContent = contentFinder(before?.indexes ?? []);
  const kept = new Set(survey.indexes.map(findContent));
  const rebuiltTables = new Set(before?.indexes.flatMap((index) => (kept.has(index) ? [] : index.tableOid)));
  const indexes = survey.indexes.map((index): RecordedIndex => {
    const known = findContent(index);
    let changes = known?.changes ?? [];
    for (const { wasRefreshed, ...change } of noticed) {
      // A rebuild and a refresh, both between two readings, are the whole procedure that follows an upgrade.
      const isMended = !known && wasRefreshed && rebuiltTables.has(index.tableOid);
      if (!isMended && affects(index, change.collationOid, change))
        changes = withChange(changes, { ...change, mayBeNewer: before !== null && !known });
    }
    return { ...index, changes };
  });
  const isAsBefore = isComparable && noticed.every(({ isOnlyReported }) => isOnlyReported);
  return {
    ...{ ...survey, ...reader, indexes },
    collations: withEarlier(earlier, survey.collations),
    since: isAsBefore ? before.since : at,
  };
}

/** After a restore, files that were rebuilt may be back. The server's mismatches then count as news again. */
export function afterRestore(record: CollationRecord): CollationRecord {
  return { ...record, collations: record.collations.map((one) => ({ ...one, recordedVersion: null })) };
}

export function advanceNode(
  last: NodeCollations | null,
  { major, encoding, collations }: CollationSurvey,
  isStandby: boolean,
  at: string,
): NodeCollations {
  const earlier = last?.major === major ? last.collations : [];
  const isAsBefore = last?.major === major && differencesOf(earlier, collations, encoding).size === 0;
  return {
    major,
    isStandby,
    collations: withEarlier(earlier, collations),
    readAt: at,
    since: isAsBefore ? last.since : at,
  };
}

/** How a standby differs from the primary. Null if it has not been read since the primary last changed. */
export function differencesOnStandby(
  record: CollationRecord,
  node: NodeCollations,
): Map<number, CollationDifference> | null {
  if (!node.isStandby || node.major !== record.major || node.readAt < record.since) return null;
  return differencesOf(record.collations, node.collations, record.encoding);
}

export function hasPassedSince({ fullPassAt }: IntegrityStatus, ...times: string[]): boolean {
  return fullPassAt !== null && times.every((time) => Date.parse(fullPassAt) >= Date.parse(time));
}

/** The changes that no full check has passed after. One on a standby counts if that sorted as the primary does. */
export function standingChanges(
  { changes }: RecordedIndex,
  statuses: readonly IntegrityStatus[],
  { record, nodes }: CollationState,
): CollationChange[] {
  function clears(status: IntegrityStatus, { collationOid, noticedAt }: CollationChange): boolean {
    if (status.serverId === record.serverId) return hasPassedSince(status, noticedAt);
    const node = nodes.find(({ serverId }) => serverId === status.serverId);
    if (!node || !hasPassedSince(status, noticedAt, node.since)) return false;
    return differencesOnStandby(record, node)?.has(collationOid) === false;
  }
  return changes.filter((change) => !statuses.some((status) => clears(status, change)));
}

/** Without a store, only the server's own mismatches show. */
export function stateOfOneReading(survey: CollationSurvey, isOfStandby: boolean): CollationState {
  return {
    record: advanceRecord(null, survey, { serverId: null, isOfStandby }, new Date(0).toISOString()),
    nodes: [],
  };
}
