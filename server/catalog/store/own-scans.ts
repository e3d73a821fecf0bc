import { DAY_MS } from "../../platform/model/time.ts";
import * as Prisma from "../../platform/store/prisma.ts";
import type { Queries } from "../../platform/store/store.ts";
import { accessMethodsSql } from "../model/access-methods.ts";
import type { UsageCounters } from "../model/usage.ts";
import { OWN_SCAN_MULTIPLE, type OwnScanLedger, type OwnScans, separateOwnScans } from "../own-scans.ts";

/** After this long without use, an index is left alone, so that its counters stand still for whoever watches them. */
const IN_USE_FOR_MS = 7 * DAY_MS;

const NO_OWN_SCANS: OwnScans = {
  ...{ seenScans: 0, seenEntries: 0, pendingScans: 0, pendingEntries: 0 },
  ...{ unfinishedCount: 0, sampledAtMs: 0 },
};

function stored(field: keyof OwnScans): Prisma.Sql {
  return Prisma.sql`coalesce((u.own_scans -> ${field}::text)::bigint, 0)`;
}

const ONE_MORE_UNFINISHED = Prisma.sql`'unfinishedCount', ${stored("unfinishedCount")} + 1`;

/** A command counts keys only through an index that others have scanned, but verifies or measures the recall of any. */
const MAY_HAVE_UNRECORDED_SCANS = Prisma.sql`(last_scan_count > 0 OR (SELECT access_method = 'btree'
  OR access_method IN ${Prisma.raw(accessMethodsSql("isApproximate"))} FROM indexes WHERE indexes.id = index_id))`;

/** It goes by name, since an operation measures a rebuilt index before any snapshot has seen its new OID. */
export function ownScanLedger(db: Queries, serverId: number): OwnScanLedger {
  const update = (databaseOid: number, rows: object[], changes: Prisma.Sql): Prisma.Sql => Prisma.sql`
    UPDATE index_usage u SET own_scans = coalesce(u.own_scans, ${JSON.stringify(NO_OWN_SCANS)}::jsonb)
      || jsonb_build_object('sampledAtMs', ${Date.now()}::bigint, ${changes})
    FROM json_to_recordset(${JSON.stringify(rows)}::json) AS given (at int, schema text, name text,
        "wasScannedLately" boolean, "isFinished" boolean, "scanCount" bigint, "entriesRead" bigint),
      servers s JOIN databases d USING (cluster_id) JOIN indexes i ON i.database_id = d.id
    WHERE s.id = ${serverId} AND d.oid = ${databaseOid} AND i.dropped_at IS NULL
      AND (i.schema_name, i.name) = (given.schema, given.name) AND (u.index_id, u.server_id) = (i.id, s.id)`;
  return {
    async begin(databaseOid, indexes) {
      const rows = indexes.map(({ schema, name, wasScannedLately }, at) => ({
        at,
        schema,
        name,
        wasScannedLately,
      }));
      const since = new Date(Date.now() - IN_USE_FOR_MS);
      // The server's own time of the last scan may be ours, so it counts only while our record is short.
      const begun = await db.$queryRaw<{ at: number }[]>`
        ${update(databaseOid, rows, ONE_MORE_UNFINISHED)}
          AND u.last_scan_count > 0 AND (u.last_used_at > ${since} OR u.observed_since > ${since} AND "wasScannedLately")
        RETURNING given.at`;
      return begun.flatMap(({ at }) => indexes[at] ?? []);
    },
    async announce(databaseOid, indexes) {
      await db.$executeRaw(update(databaseOid, indexes, ONE_MORE_UNFINISHED));
    },
    async finish(databaseOid, made) {
      const changes = Prisma.sql`'unfinishedCount', greatest(0, ${stored("unfinishedCount")} - "isFinished"::int),
        'pendingScans', ${stored("pendingScans")} + "scanCount", 'pendingEntries', ${stored("pendingEntries")} + "entriesRead"`;
      await db.$executeRaw(update(databaseOid, made, changes));
    },
  };
}

interface Row extends UsageCounters {
  indexId: number;
  own: OwnScans | null;
  wasReset: boolean;
}

/** The counters without our own scans. Where those cannot be told from real use, the index's idle time starts again. */
export async function subtractOwnScans<Index extends UsageCounters & { indexId: number }>(
  tx: Queries,
  reading: { serverId: number; at: Date; countersResetAt: string | null; wereLost: boolean },
  indexes: Index[],
): Promise<Index[]> {
  const { serverId, at, countersResetAt, wereLost } = reading;
  const rows = await tx.$queryRaw<Row[]>`
    SELECT index_id AS "indexId", own_scans AS own, last_scan_count::float8 AS "scanCount", last_entries_read::float8 AS "entriesRead",
      counters_reset_at IS DISTINCT FROM ${countersResetAt}::timestamptz AS "wasReset"
    FROM index_usage u JOIN unnest(${`{${indexes.map(({ indexId }) => indexId)}}`}::text::int[],
      ${`{${indexes.map(({ scanCount }) => scanCount)}}`}::text::bigint[]) AS given (id, scans) ON id = index_id
    WHERE server_id = ${serverId} AND (own_scans IS NOT NULL
      OR scans > last_scan_count AND (scans - last_scan_count) % ${OWN_SCAN_MULTIPLE} = 0 AND ${MAY_HAVE_UNRECORDED_SCANS}) FOR UPDATE OF u`;
  if (rows.length === 0) return indexes;
  const byId = new Map(rows.map((row) => [row.indexId, row]));
  const changes: object[] = [];
  const subtracted = indexes.map((counters) => {
    const last = byId.get(counters.indexId);
    if (!last) return counters;
    const { others, ...change } = separateOwnScans(last.own ?? NO_OWN_SCANS, {
      ...{ counters, lastOthers: last, atMs: at.getTime() },
      mayHaveRestarted: wereLost || last.wasReset,
    });
    changes.push({ id: counters.indexId, ...change });
    return { ...counters, ...others };
  });
  await tx.$executeRaw`
    UPDATE index_usage SET own_scans = own, disturbed_at = CASE WHEN "isUnclear" THEN ${at} ELSE disturbed_at END
    FROM json_to_recordset(${JSON.stringify(changes)}::json) AS given (id int, own jsonb, "isUnclear" boolean)
    WHERE (index_id, server_id) = (id, ${serverId}) AND own_scans IS DISTINCT FROM own`;
  return subtracted;
}
