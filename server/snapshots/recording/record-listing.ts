import { randomUUID } from "node:crypto";
import { changesBetween, findOlderFiles, matchRelations } from "../../catalog/identity.ts";
import { TABLE_RECREATED } from "../../catalog/lineage.ts";
import type { CatalogIndex, Listing } from "../../catalog/model/listing.ts";
import { entriesSignature, type IndexStructure, isComplete } from "../../catalog/model/structure.ts";
import { breakHistory, markDatabaseBroken } from "../../catalog/store/continuity.ts";
import { carryFaultsOver } from "../../catalog/store/integrity.ts";
import {
  hasSameTraits,
  insertIndexes,
  type KnownIndex,
  knownIndexes,
  markAbsent,
  markDropped,
  saveStructures,
  setParents,
  storedTraits,
  updateIndex,
} from "../../catalog/store/listings.ts";
import { noteFirstRowCounts } from "../../catalog/store/recall.ts";
import { syncTables } from "../../catalog/store/tables.ts";
import { restartIdleTime } from "../../catalog/store/usage.ts";
import { batchEnded, findingsChanged } from "../../findings/lifecycle.ts";
import type { FindingKind } from "../../findings/model.ts";
import { endFindings, readStoredFindings } from "../../findings/store/lifecycle.ts";
import type { Services } from "../../platform/feature.ts";
import type { Queries } from "../../platform/store/store.ts";
import { forgetFile } from "../store/prior-states.ts";
import { type IndexChanges, indexesChanged, indexesReplaced } from "./events.ts";

/** These rest on the catalog alone, which has just been read anew. */
const FREE_OF_FIGURES: FindingKind[] = ["duplicate", "redundant", "invalid", "collation-changed"];

export interface ListedDatabase {
  databaseId: number;
  serverId: number;
  /** Why the history of all its indexes breaks here. */
  breakReason: string | null;
  listedBefore: Date | null;
}

function hasNewTable(known: KnownIndex, listed: CatalogIndex): boolean {
  return known.structure.tableOid !== listed.structure.tableOid;
}

/** SET TABLESPACE copies the file. A plain REINDEX into another tablespace looks the same, until the index is checked. */
function isMoved(known: KnownIndex, listed: CatalogIndex): boolean {
  if (known.oid !== listed.oid || known.fileNode === listed.fileNode) return false;
  const placeOf = ({ quotedTablespace }: IndexStructure): string => quotedTablespace ?? "''";
  return placeOf(known.structure) !== placeOf(listed.structure);
}

/** The indexes and tables whose history breaks, since the server now has another copy of them, or none. */
interface Broken {
  indexIds: Set<number>;
  tableIds: Set<number>;
}

/** Closes the findings that rest on the old copy. One that still holds is raised again, from new figures. */
async function recordBreak(
  services: Services,
  tx: Queries,
  { databaseId, serverId, breakReason }: ListedDatabase,
  { indexIds, tableIds }: Broken,
  at: Date,
): Promise<void> {
  const reason = breakReason ?? TABLE_RECREATED;
  await breakHistory(tx, [...indexIds], reason, at);
  if (breakReason) await markDatabaseBroken(tx, databaseId, at);
  const outdated = (await readStoredFindings(tx, databaseId)).filter(
    ({ indexId, tableId, kind, isSubjectDropped }) =>
      indexId === null
        ? breakReason !== null || tableIds.has(tableId ?? 0)
        : indexIds.has(indexId) && (isSubjectDropped || !FREE_OF_FIGURES.includes(kind)),
  );
  const endings = outdated.map((finding) => ({
    ...finding,
    reason: breakReason ?? (finding.indexId === null ? "The table was dropped and created again." : reason),
  }));
  const batch = randomUUID();
  await findingsChanged.emit(services, tx, serverId, await endFindings(tx, databaseId, endings, at), batch);
  await batchEnded.emit(services, tx, batch);
}

function changeOf(known: KnownIndex, listed: CatalogIndex): IndexChanges["changes"][number]["change"] | null {
  const wasUsable = known.isValid && !known.isDropped;
  if (wasUsable !== listed.isValid) return wasUsable ? "dropped" : "created";
  return wasUsable && known.fileNode !== listed.fileNode && !isMoved(known, listed) ? "rebuilt" : null;
}

/** Stores what is new, changed or gone, and gives each listed index's id by its OID. */
export async function recordListing(
  services: Services,
  tx: Queries,
  database: ListedDatabase,
  listing: Listing,
): Promise<Map<number, number>> {
  const now = new Date();
  const { databaseId } = database;
  const isBroken = database.breakReason !== null;
  const listed = listing.indexes;
  const tables = await syncTables(tx, databaseId, listing.tables, database.breakReason, now);
  const known = await knownIndexes(tx, databaseId, listed);
  const matches = matchRelations(known, listed, isBroken);
  const brokenIds = new Set(isBroken ? [...matches.values()].map(({ id }) => id) : []);
  // A failover can lose a rebuild, which is not another one.
  const undone = findOlderFiles(known, matches);
  // A structure that alone has changed is stored in bulk.
  const changed = [...matches].filter(
    ([index, match]) =>
      match.isDropped || !hasSameTraits(match, index, tables.idsByOid) || hasNewTable(match, index),
  );
  for (const [index, match] of changed) {
    if (hasNewTable(match, index)) brokenIds.add(match.id);
    const changes = changesBetween(match, index);
    const events = brokenIds.has(match.id) || undone.has(index) ? [] : changes;
    await updateIndex(tx, match.id, storedTraits(index, tables.idsByOid), events, now);
    if (isMoved(match, index)) await carryFaultsOver(tx, match.id, match.fileNode, index.fileNode);
    if (changes.some(({ kind }) => kind === "rebuilt") || match.fillFactorPercent !== index.fillFactorPercent)
      await forgetFile(tx, match.id);
    // No query could use it meanwhile.
    if (match.isDropped || match.isValid !== index.isValid) await restartIdleTime(tx, match.id, now);
  }
  await recordStructures(tx, matches);

  const stillThere = new Set(matches.values());
  const dropped = known.filter((index) => !index.isDropped && !stillThere.has(index));
  await restartSuccessors(tx, dropped, matches, now);
  const droppedIds = dropped.map(({ id }) => id);
  if (droppedIds.length > 0) await (isBroken ? markAbsent : markDropped)(tx, droppedIds, now);
  if (isBroken) for (const id of droppedIds) brokenIds.add(id);
  if (isBroken || brokenIds.size + tables.replacedIds.size > 0)
    await recordBreak(services, tx, database, { indexIds: brokenIds, tableIds: tables.replacedIds }, now);

  const newcomers = listed.filter((index) => !matches.has(index));
  const ids = await insertIndexes(tx, databaseId, newcomers, tables.idsByOid, now);
  for (const [{ oid }, { id }] of matches) ids.set(oid, id);
  await noteFirstRowCounts(tx, listed, ids);

  const placed = [
    ...changed.map(([index]) => index),
    ...newcomers.filter(({ parentOid }) => parentOid !== null),
  ];
  const pairs = placed.map(({ oid, parentOid }) => ({
    id: ids.get(oid) ?? 0,
    parent: ids.get(parentOid ?? 0) ?? null,
  }));
  if (pairs.length > 0) await setParents(tx, pairs);
  const rebuiltIds = changed.flatMap(([index, match]) => (index.fileNode === match.fileNode ? [] : match.id));
  if (rebuiltIds.length + brokenIds.size > 0)
    await indexesReplaced.emit(services, tx, [...rebuiltIds, ...brokenIds]);
  const changes: IndexChanges["changes"] = [
    ...changed.flatMap(([index, match]) => {
      const change = brokenIds.has(match.id) || undone.has(index) ? null : changeOf(match, index);
      return change ? { indexId: match.id, change } : [];
    }),
    ...dropped.flatMap(({ id, isValid }) => (isValid ? { indexId: id, change: "dropped" as const } : [])),
    ...newcomers.flatMap(({ oid, isValid }) =>
      isValid ? { indexId: ids.get(oid) ?? 0, change: "created" as const } : [],
    ),
  ];
  const since = database.listedBefore;
  if (since && !isBroken && changes.length > 0)
    await indexesChanged.emit(services, tx, { databaseId, since, at: now, changes });
  return ids;
}

/**
 * For a node that is not scanned, or that lags. Its catalog changes nothing that is stored. With `sameFile`, an
 * index whose last rebuild it has yet to replay is left out.
 */
export async function recogniseListing(
  tx: Queries,
  databaseId: number,
  listed: CatalogIndex[],
  { sameFile }: { sameFile: boolean },
): Promise<Map<number, number>> {
  const present = (await knownIndexes(tx, databaseId, listed)).filter(({ isDropped }) => !isDropped);
  const matches = [...matchRelations(present, listed)].filter(
    ([index, match]) => !sameFile || index.fileNode === match.fileNode,
  );
  return new Map(matches.map(([{ oid }, { id }]) => [oid, id]));
}

/** Stores the structures that have changed. An undo is made from the definition, so an outdated one is forgotten. */
async function recordStructures(tx: Queries, matches: Map<CatalogIndex, KnownIndex>): Promise<void> {
  const changes = [...matches].flatMap(([index, { id, structure: before }]) => {
    if (before === index.structure) return [];
    const isRedefined = isComplete(before) && entriesSignature(before) !== entriesSignature(index.structure);
    return { id, structure: JSON.stringify(index.structure), isRedefined };
  });
  await saveStructures(tx, changes);
}

function firstKey({ tableOid, keys }: IndexStructure): string {
  return `${tableOid} ${keys[0]?.value}`;
}

/** A dropped index's queries move to one with the same first key, whose idle time so far then proves nothing. */
async function restartSuccessors(
  tx: Queries,
  dropped: KnownIndex[],
  matches: Map<CatalogIndex, KnownIndex>,
  at: Date,
): Promise<void> {
  const vacated = new Set(
    dropped.filter(({ isValid }) => isValid).map(({ structure }) => firstKey(structure)),
  );
  if (vacated.size === 0) return;
  for (const [{ structure }, { id }] of matches)
    if (vacated.has(firstKey(structure))) await restartIdleTime(tx, id, at);
}
