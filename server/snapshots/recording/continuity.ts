import { catalogSigns } from "../../catalog/identity.ts";
import { type CounterGap, findBreak, findCounterGap, isLagging } from "../../catalog/lineage.ts";
import type { NodeReading } from "../../catalog/model/continuity.ts";
import type { Listing } from "../../catalog/model/listing.ts";
import {
  lastNodeReading,
  readLineage,
  saveLineage,
  saveNodeReading,
} from "../../catalog/store/continuity.ts";
import { knownIndexes } from "../../catalog/store/listings.ts";
import { startIdleTimeFrom } from "../../catalog/store/usage.ts";
import { isUnread, type NodeFacts } from "../../clusters/model.ts";
import type { Queries } from "../../platform/store/store.ts";
import { forgetChangeMarks } from "../store/prior-states.ts";

/** The server that has listed a database, and its part in its cluster. */
export interface Lister {
  serverId: number;
  node: NodeFacts;
  isScanned: boolean;
  isWriter: boolean;
}

export interface Continuity {
  counterGap: CounterGap | null;
  /** Why the database's history breaks at this listing. */
  breakReason: string | null;
  /** The same, at the listing that first shows it, which need not be the scanned node's. */
  newBreak?: string | null;
  /** It is a standby whose catalog is older than the stored one. */
  isLagging: boolean;
  /** It has become the primary since its last reading, or is the primary on another timeline. */
  promotion: { wasStandby: boolean } | null;
}

function readingOf({ serverId, node }: Lister, listing: Listing, last: NodeReading | null): NodeReading {
  const { systemIdentifier, role, startedAt } = node;
  const { progress, walPosition, database } = listing;
  const wasStandby =
    role === "standby" || last?.role === "standby" || (last?.startedAt === startedAt && last.wasStandby);
  return {
    ...{ ...progress, serverId, systemIdentifier, role, startedAt, walPosition, wasStandby },
    databaseOid: database.oid,
    hasCounters: !isUnread(listing, "counters"),
  };
}

function findPromotion(last: NodeReading | null, now: NodeReading): Continuity["promotion"] {
  if (!last || now.role !== "primary") return null;
  if (last.role === "standby") return { wasStandby: true };
  const isKnown = last.timeline !== null && now.timeline !== null;
  return isKnown && last.timeline !== now.timeline ? { wasStandby: false } : null;
}

/** Compares a listing with those before it, and keeps it for the next. The caller holds the database's row. */
export async function checkContinuity(
  tx: Queries,
  databaseId: number,
  lister: Lister,
  listing: Listing,
): Promise<Continuity> {
  const { serverId, isScanned, isWriter } = lister;
  const last = await lastNodeReading(tx, databaseId, serverId);
  const now = readingOf(lister, listing, last);
  await saveNodeReading(tx, databaseId, now);
  const counterGap = last && findCounterGap(last, now);
  if (counterGap && isWriter) await forgetChangeMarks(tx, databaseId);
  // At a first reading, the counters cover only the time since the server's statistics were last reset.
  if (!last && now.sharedResetSeconds)
    await startIdleTimeFrom(tx, serverId, databaseId, new Date(1000 * Math.min(...now.sharedResetSeconds)));

  const promotion = findPromotion(last, now);
  const lineage = await readLineage(tx, databaseId);
  if (!(isScanned || isWriter)) return { counterGap, promotion, breakReason: null, isLagging: false };
  if (lineage.pendingBreak === null && isLagging(lineage, now))
    return { counterGap, promotion, breakReason: null, isLagging: true };
  // A system catalog's index has the same OID on every server, and its first file again after an upgrade.
  const usersOwn = listing.indexes.filter(({ structure }) => structure.tableKind !== "catalog");
  const readSigns = async () => catalogSigns(await knownIndexes(tx, databaseId, listing.indexes), usersOwn);
  const reason = lineage.pendingBreak ?? (await findBreak(lineage, now, readSigns));
  // If a standby is the first to show a break, the primary's last reading is from before it.
  const isPrimaryOutdated = reason !== null && lineage.pendingBreak === null;
  await saveLineage(tx, databaseId, {
    listed: isScanned ? now : lineage.listed,
    primary: now.role === "primary" ? now : isPrimaryOutdated ? null : lineage.primary,
    pendingBreak: isScanned ? null : reason,
  });
  const newBreak = isPrimaryOutdated ? reason : null;
  return { counterGap, promotion, breakReason: isScanned ? reason : null, newBreak, isLagging: false };
}
