import {
  advanceNode,
  advanceRecord,
  affects,
  afterRestore,
  differencesOnStandby,
} from "../../catalog/collations.ts";
import { hasOtherFiles } from "../../catalog/lineage.ts";
import type { CollationRecord, NodeCollations } from "../../catalog/model/collations.ts";
import type { Listing } from "../../catalog/model/listing.ts";
import {
  forgetCollations,
  readCollationRecord,
  readNodeCollations,
  saveCollationRecord,
  saveNodeCollations,
} from "../../catalog/store/collations.ts";
import type { Services } from "../../platform/feature.ts";
import type { Queries } from "../../platform/store/store.ts";
import type { Continuity, Lister } from "./continuity.ts";
import { collationChanged } from "./events.ts";

interface Listed extends Lister, Continuity {
  databaseId: number;
  /** Some registered node of the cluster is a primary, reachable or not. */
  hasPrimary: boolean;
  /** Of the listed indexes, by OID. */
  ids: Map<number, number>;
}

async function readAfterBreak(
  tx: Queries,
  { databaseId, newBreak }: Listed,
): Promise<CollationRecord | null> {
  if (newBreak && hasOtherFiles(newBreak)) await forgetCollations(tx, databaseId);
  const record = await readCollationRecord(tx, databaseId);
  if (!record || !newBreak) return record;
  const restored = afterRestore(record);
  await saveCollationRecord(tx, databaseId, restored);
  return restored;
}

/** The indexes for which this reading of a standby is the first to differ from the primary. */
function newlyApart(record: CollationRecord, last: NodeCollations | null, now: NodeCollations): number[] {
  const known = last && differencesOnStandby(record, last);
  const news = [...(differencesOnStandby(record, now) ?? [])].filter(([oid]) => !known?.has(oid));
  return record.indexes.flatMap((index) => (news.some((one) => affects(index, ...one)) ? index.oid : []));
}

/** Keeps what a listing shows of collations, and tells of each change once. The caller holds the database's row. */
export async function recordCollations(
  services: Services,
  tx: Queries,
  listed: Listed,
  { collations: survey, indexes }: Listing,
): Promise<void> {
  const { databaseId, serverId, isScanned, isWriter, isLagging, hasPrimary, ids } = listed;
  const stored = await readAfterBreak(tx, listed);
  if (!survey) return;
  const at = new Date().toISOString();
  const isStandby = listed.node.role === "standby";
  const [last = null] = await readNodeCollations(tx, databaseId, [serverId]);
  const node = advanceNode(last, survey, isStandby, at);
  await saveNodeCollations(tx, databaseId, serverId, node);

  let changedOids = stored ? newlyApart(stored, last, node) : [];
  if (isStandby ? isScanned && !isLagging && !hasPrimary : isWriter) {
    const record = advanceRecord(stored, survey, { serverId, isOfStandby: isStandby }, at);
    await saveCollationRecord(tx, databaseId, record);
    changedOids = record.indexes.flatMap(({ oid, changes }) =>
      changes.some(({ noticedAt }) => noticedAt === at) ? oid : [],
    );
  }
  const changed = new Set(changedOids);
  const indexIds = indexes
    .filter(({ oid, isValid }) => isValid && changed.has(oid))
    .sort((a, b) => Number(b.isUnique) - Number(a.isUnique))
    .flatMap(({ oid }) => ids.get(oid) ?? []);
  if (indexIds.length > 0) await collationChanged.emit(services, tx, serverId, indexIds);
}
