import type { CatalogIndex } from "../../catalog/model/listing.ts";
import * as Prisma from "../../platform/store/prisma.ts";
import type { Queries } from "../../platform/store/store.ts";
import type { Distrust } from "../checks/integrity-checks.ts";

/** `isInDoubt`, for a finding `f`. */
export const IS_IN_DOUBT = Prisma.sql`(f.kind = 'collation-changed' AND f.diagnosis ->> 'causeKind' NOT LIKE 'standby-%')`;

/** Of `leaves`, which are the index or some of its partitions. A snooze or a dismissal repairs nothing, so it counts for nothing. */
export async function readDistrusted(
  db: Queries,
  indexId: number,
  leaves: CatalogIndex[],
): Promise<Distrust[]> {
  const rows = await db.$queryRaw<(Omit<Distrust, "quotedName"> & { oid: number })[]>`
    SELECT i.oid::float8, f.kind, f.diagnosis ->> 'causeKind' AS "causeKind"
    FROM indexes i JOIN findings f ON f.index_id IN (i.id, i.parent_id)
    WHERE ${indexId} IN (i.id, i.parent_id) AND i.dropped_at IS NULL AND f.is_open AND (f.kind = 'corrupt' OR ${IS_IN_DOUBT})`;
  const names = new Map(leaves.map(({ oid, quotedName }) => [oid, quotedName]));
  return rows.flatMap(({ oid, ...finding }) => {
    const quotedName = names.get(oid);
    return quotedName ? { quotedName, ...finding } : [];
  });
}
