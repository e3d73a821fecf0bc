import type { Page, PageQuery } from "../../platform/model/paging.ts";
import { toIso, toJson } from "../../platform/store/columns.ts";
import * as Prisma from "../../platform/store/prisma.ts";
import type { Queries } from "../../platform/store/store.ts";
import type { CatalogDatabase, Listing, WatchedDatabase } from "../model/listing.ts";
import { NO_SPACE_TOTALS } from "../model/space-totals.ts";
import {
  DATABASES_WITH_TOTALS,
  markDatabaseStale,
  SPACE_TOTALS,
  SUMMED_BLOAT_BYTES,
  SUMMED_SIZE_BYTES,
} from "./database-totals.ts";
import { markDropped } from "./listings.ts";

/** For a database that was unwatched or unreachable: it is a blind spot until its next diagnosis. */
export const UNJUDGED = { unchecked: Prisma.DbNull };

export async function markUnjudged(tx: Queries, clusterId: number): Promise<void> {
  await tx.database.updateMany({ where: { clusterId }, data: UNJUDGED });
}

/** Ids of those that are there now, by OID. */
export async function knownDatabases(db: Queries, clusterId: number): Promise<Map<number, number>> {
  const rows = await db.database.findMany({
    where: { clusterId, droppedAt: null },
    select: { id: true, oid: true },
  });
  return new Map(rows.map(({ id, oid }) => [Number(oid), id]));
}

/** Whether a database is one whose indexes have been listed before, under this name or another. */
export async function wasListed(
  db: Queries,
  clusterId: number,
): Promise<(database: CatalogDatabase) => boolean> {
  const rows = await db.database.findMany({
    where: { clusterId, droppedAt: null, listedAt: { not: null } },
    select: { name: true, oid: true },
  });
  return ({ name, oid }) => rows.some((row) => row.name === name || Number(row.oid) === oid);
}

/**
 * Follows a database by its name, which outlives a dump and restore, or else by its OID, which outlives a
 * rename. One that is gone has its tables and indexes marked as dropped.
 */
export async function syncDatabases(
  tx: Queries,
  clusterId: number,
  listed: CatalogDatabase[],
  watched: CatalogDatabase[],
): Promise<void> {
  const known = await tx.database.findMany({ where: { clusterId } });
  const byName = new Map(known.map((row) => [row.name, row]));
  const listedNames = new Set(listed.map(({ name }) => name));
  const vanished = new Set(known.filter(({ name, droppedAt }) => !droppedAt && !listedNames.has(name)));
  for (const database of listed) {
    const { name, oid } = database;
    const row = byName.get(name) ?? [...vanished].find((other) => Number(other.oid) === oid);
    const isIncluded = watched.includes(database);
    const watchedInId = isIncluded ? (row?.watchedInId ?? null) : null;
    const data = { name, oid, isWatched: isIncluded && watchedInId === null, watchedInId, droppedAt: null };
    if (!row) await markDatabaseStale(tx, (await tx.database.create({ data: { ...data, clusterId } })).id);
    else if (
      vanished.delete(row) ||
      row.droppedAt ||
      Number(row.oid) !== oid ||
      row.isWatched !== data.isWatched ||
      row.watchedInId !== watchedInId
    )
      await tx.database.updateMany({ where: { id: row.id }, data: { ...data, ...UNJUDGED } });
  }
  for (const { id } of vanished) {
    const droppedAt = new Date();
    const indexes = await tx.index.findMany({
      where: { databaseId: id, droppedAt: null },
      select: { id: true },
    });
    await markDropped(
      tx,
      indexes.map((index) => index.id),
      droppedAt,
    );
    await tx.table.updateMany({ where: { databaseId: id, droppedAt: null }, data: { droppedAt } });
    await tx.database.updateMany({ where: { id }, data: { droppedAt, wholeBytes: null } });
    await markDatabaseStale(tx, id);
  }
}

/** This also locks the row, so that two nodes cannot record one database's listing at once. Gives the last one's time. */
export async function saveListed(
  tx: Queries,
  id: number,
  { source, checks, unread, blockBytes, databaseBytes, rewriteExtensions }: Listing,
): Promise<Date | null> {
  const before = await tx.database.findUnique({ where: { id }, select: { listedAt: true } });
  await tx.database.updateMany({ where: { id, problem: { not: null } }, data: UNJUDGED });
  await tx.database.updateMany({
    where: { id },
    data: {
      source,
      blockBytes,
      wholeBytes: databaseBytes,
      rewriteExtensions,
      checks: toJson(checks),
      unread: toJson(unread),
      problem: null,
      listedAt: new Date(),
    },
  });
  await markDatabaseStale(tx, id);
  return before?.listedAt ?? null;
}

/** Null says that the login got in. Nothing changes if the database has been handed to another cluster. */
export async function saveRefusal(
  db: Queries,
  id: number,
  clusterId: number,
  problem: string | null,
): Promise<void> {
  await db.database.updateMany({ where: { id, clusterId }, data: { problem } });
}

export async function listDatabases(
  db: Queries,
  clusterId: number,
  { limit, offset }: PageQuery,
): Promise<Page<WatchedDatabase>> {
  const rows = await db.$queryRaw<(Omit<WatchedDatabase, "listedAt"> & { listedAt: Date | null })[]>`
    SELECT d.name, d.is_watched AS "isWatched", d.source::text, d.problem, coalesce(d.checks, '[]') AS checks, d.listed_at AS "listedAt",
      (SELECT json_build_object('serverId', id, 'name', name) FROM servers WHERE cluster_id = d.watched_in_id AND is_scanned) AS "watchedThrough",
      CASE WHEN d.listed_at IS NOT NULL THEN sum(t.index_count)::int END AS "indexCount",
      CASE WHEN d.listed_at IS NOT NULL THEN ${SUMMED_SIZE_BYTES} END::float8 AS "sizeBytes",
      ${SUMMED_BLOAT_BYTES}::float8 AS "reclaimableBytes", ${SPACE_TOTALS}
    FROM ${DATABASES_WITH_TOTALS}
    WHERE d.cluster_id = ${clusterId} AND d.dropped_at IS NULL
    GROUP BY d.id ORDER BY d.is_watched DESC, d.problem IS NULL, d.whole_bytes DESC NULLS LAST, sum(t.size_bytes) DESC NULLS LAST, d.name
    LIMIT ${limit} OFFSET ${offset}`;
  const total = await db.database.count({ where: { clusterId, droppedAt: null } });
  const items = rows.map((row) => ({
    ...row,
    ...(row.listedAt === null && { ...NO_SPACE_TOTALS, databaseBytes: row.databaseBytes }),
    listedAt: toIso(row.listedAt),
  }));
  return { items, total, limit, offset };
}

/** Whether a standby at this position has all the changes that the primary's counters have shown. */
export async function hasCaughtUp(tx: Queries, id: number, walPosition: number | null): Promise<boolean> {
  if (walPosition === null) return false;
  return (await tx.database.count({ where: { id, walPosition: { lte: walPosition } } })) > 0;
}
