import { accessMethodsSql } from "../../catalog/model/access-methods.ts";
import { NO_FIGURES } from "../../catalog/model/figures.ts";
import { DATABASES_WITH_TOTALS, UNPREDICTED } from "../../catalog/store/database-totals.ts";
import { indexNotFound } from "../../catalog/store/listings.ts";
import { INDEX_FINDING_KINDS, type IndexChecks } from "../../findings/model.ts";
import { FINDING_STATE, IS_TRIVIAL } from "../../findings/store/findings.ts";
import { camelCased } from "../../platform/model/field-names.ts";
import { type Page, type PageQuery, pageWith } from "../../platform/model/paging.ts";
import { iso, toIso } from "../../platform/store/columns.ts";
import * as Prisma from "../../platform/store/prisma.ts";
import type { Queries } from "../../platform/store/store.ts";
import type { IndexQuery, IndexSort, WatchedIndex } from "../model.ts";

// Indexes as pages show them. Raw SQL, because Prisma cannot put unknown values last across a join.

export const INDEXES_WITH_STATE = Prisma.sql`FROM indexes i
  JOIN databases d ON d.id = i.database_id
  JOIN servers v ON v.cluster_id = d.cluster_id AND v.is_scanned
  LEFT JOIN index_states s ON s.index_id = i.id`;

/** The same for one server. OFFSET 0 keeps the planner from reading the whole fleet's rows to find that server's. */
const OF_ONE_SERVER = Prisma.sql`FROM databases d
  JOIN servers v ON v.cluster_id = d.cluster_id AND v.is_scanned
  CROSS JOIN LATERAL (SELECT * FROM indexes WHERE database_id = d.id OFFSET 0) AS i
  LEFT JOIN LATERAL (SELECT * FROM index_states WHERE index_id = i.id OFFSET 0) AS s ON true`;

/** Over all nodes. The time observed is the part that they have in common. */
const USAGE = Prisma.sql`json_build_object('scanCount', sum(u.scan_count), 'entriesRead', sum(u.entries_read),
  'observedSince', ${iso("max(u.observed_since)")}, 'observedAt', ${iso("min(u.observed_at)")},
  'lastUsedAt', ${iso("max(u.last_used_at)")}, 'entriesWritten', sum(u.entries_written),
  'isWrittenUpperBound', bool_or(u.is_written_bound) OR i.access_method IN ${Prisma.raw(accessMethodsSql("hasBlockRanges"))}
    OR i.structure::json ->> 'predicate' IS NOT NULL)`;

const PARTITION_IDS = Prisma.sql`ARRAY(SELECT c.id FROM indexes c WHERE c.parent_id = i.id AND c.dropped_at IS NULL)`;
const OWN_AND_PARTITION_IDS = Prisma.sql`CASE WHEN i.is_partitioned THEN i.id || ${PARTITION_IDS} ELSE ARRAY[i.id] END`;

const ITS_USAGE = Prisma.sql`FROM index_usage u WHERE u.index_id = ANY (${OWN_AND_PARTITION_IDS})`;
const ITS_OPEN_FINDINGS = Prisma.sql`FROM findings f WHERE f.index_id = ANY (${OWN_AND_PARTITION_IDS}) AND ${FINDING_STATE} = 'open'`;
/** The inner `i` is the listed index. The joined one is the finding's own, which `IS_TRIVIAL` asks for. */
const ITS_NONTRIVIAL_FINDINGS = Prisma.sql`FROM (SELECT f.* ${ITS_OPEN_FINDINGS}) AS f
  JOIN indexes i ON i.id = f.index_id WHERE NOT ${IS_TRIVIAL}`;

export const SCAN_COUNT = Prisma.sql`(SELECT sum(u.scan_count) ${ITS_USAGE})`;

/** Scans from before the first reading have no time, and rank as if they had come just before it. */
export const LAST_USE = Prisma.sql`(SELECT coalesce(max(u.last_used_at), max(u.observed_since) FILTER (WHERE u.scan_count > 0),
  max('-infinity'::timestamptz)) ${ITS_USAGE})`;

/** Greater is worse. It orders indexes as the list of findings orders their worst ones. */
export const WORST_FINDING = Prisma.sql`(SELECT max(ARRAY[-array_position(enum_range(f.severity), f.severity),
  coalesce(f.bytes_at_stake, -1), -f.id]) ${ITS_NONTRIVIAL_FINDINGS})`;

/** An empty B-tree is its metapage alone. The size shows that, so it is known for an estimate too. */
const HAS_NO_ENTRIES = Prisma.sql`coalesce(i.access_method = 'btree' AND i.is_valid AND s.skip_reason IS NULL
  AND s.size_bytes <= d.block_bytes, false)`;

/** What `empty=hide` leaves out. A partitioned index is empty if all its partitions are. */
export const IS_HIDDEN_AS_EMPTY = Prisma.sql`CASE WHEN
    CASE WHEN i.is_partitioned THEN i.is_valid AND (
      SELECT bool_and(${HAS_NO_ENTRIES}) FROM (SELECT unnest(${PARTITION_IDS}) AS id) AS part
      JOIN indexes i USING (id) LEFT JOIN index_states s ON s.index_id = i.id
    ) ELSE ${HAS_NO_ENTRIES} END
  THEN NOT EXISTS (SELECT ${ITS_NONTRIVIAL_FINDINGS}) ELSE false END`;

/** Postponing writes nothing to an index's state. Every other way of leaving a finished run does. */
const POSTPONED = Prisma.sql`SELECT json_build_object('runId', r.id, 'at', ${iso("r.finished_at")}) FROM (
    SELECT * FROM runs WHERE server_id = v.id AND kind = 'snapshot' AND index_id IS NULL AND status IN ('succeeded', 'partial')
    ORDER BY id DESC LIMIT 1
  ) AS r
  WHERE r.postponed_count > 0 AND greatest(s.attempted_at, s.unchanged_at, '-infinity') < r.started_at
    AND i.first_seen_at <= r.finished_at AND i.dropped_at IS NULL AND NOT i.is_partitioned AND d.is_watched AND d.problem IS NULL`;

const FINDINGS = Prisma.sql`SELECT coalesce(json_agg(worst ORDER BY severity, kind <> 'corrupt', kind), '[]') FROM (
    SELECT f.kind, min(f.severity) AS severity ${ITS_OPEN_FINDINGS} GROUP BY f.kind
  ) AS worst`;

const SELECT = Prisma.sql`SELECT i.id, v.id AS "serverId", v.name AS "serverName", d.name AS database,
  d.is_watched AS "isWatched", d.source::text AS "bestSource", (${POSTPONED}) AS postponed,
  i.schema_name AS schema, i.name, i.table_id AS "tableId", i.table_name AS table, i.table_schema AS "tableSchema",
  i.access_method AS "accessMethod", i.definition,
  i.is_unique AS "isUnique", i.is_primary AS "isPrimary", i.is_valid AS "isValid",
  i.fill_factor_percent AS "fillFactorPercent", i.first_seen_at AS "firstSeenAt", i.dropped_at AS "droppedAt",
  CASE WHEN i.is_partitioned THEN cardinality(${PARTITION_IDS}) END AS "partitionCount",
  (SELECT json_build_object('id', p.id, 'name', p.name) FROM indexes p WHERE p.id = i.parent_id) AS parent,
  s.unchanged_at AS "unchangedAt", s.measured_at AS "measuredAt", s.figures, s.skip_reason AS "skipReason", s.reclaimable_bytes::float8 AS "reclaimableBytes",
  (SELECT ${USAGE} ${ITS_USAGE} HAVING count(*) > 0) AS usage,
  (${FINDINGS}) AS findings, d.problem,
  (SELECT checks::json FROM index_checks WHERE index_id = i.id AND d.unchecked IS NOT NULL) AS checks,
  coalesce(s.recent_density_percents, '{}') AS "recentDensityPercents"`;

const SORT_COLUMNS: Record<IndexSort, Prisma.Sql> = {
  name: Prisma.sql`i.name`,
  size: Prisma.sql`s.size_bytes`,
  density: Prisma.sql`s.leaf_density_percent`,
  fragmentation: Prisma.sql`s.leaf_fragmentation_percent`,
  scanTime: Prisma.sql`s.scan_ms`,
  reclaimable: Prisma.sql`s.reclaimable_bytes`,
  findings: WORST_FINDING,
  scans: SCAN_COUNT,
  lastUsed: LAST_USE,
};

const HAS_PAGES = Prisma.sql`i.dropped_at IS NULL AND NOT i.is_partitioned`;

const STATES: Record<IndexQuery["state"], Prisma.Sql> = {
  present: Prisma.sql`i.dropped_at IS NULL`,
  dropped: Prisma.sql`i.dropped_at IS NOT NULL`,
  skipped: Prisma.sql`i.dropped_at IS NULL AND s.skip_reason IS NOT NULL`,
  estimated: Prisma.sql`${HAS_PAGES} AND s.source = 'estimate'`,
  unpredicted: Prisma.sql`${HAS_PAGES} AND ${UNPREDICTED}`,
};

/** The run's times let the look-up use the key of `measurements`. */
function measuredBy(runId: number): Prisma.Sql {
  return Prisma.sql`NOT i.is_partitioned AND EXISTS (SELECT FROM runs r JOIN measurements m ON m.run_id = r.id
    WHERE r.id = ${runId} AND m.index_id = i.id AND m.measured_at BETWEEN r.queued_at AND coalesce(r.finished_at, 'infinity'))`;
}

interface Row extends Omit<WatchedIndex, "firstSeenAt" | "droppedAt" | "unchangedAt" | "latest" | "checks"> {
  checks: IndexChecks | null;
  /** Why its database could not be listed. */
  problem: string | null;
  unchangedAt: Date | null;
  firstSeenAt: Date;
  droppedAt: Date | null;
  measuredAt: Date | null;
  figures: object | null;
}

function whyUnseen({ isWatched, problem }: Row): string | null {
  if (!isWatched) return "Its database is no longer watched.";
  return problem === null ? null : `Its database could not be entered. ${problem}`;
}

/** What an index passed earlier counts for nothing while its database is out of sight. */
function currentChecks(row: Row): IndexChecks {
  const unseen = whyUnseen(row);
  if (row.checks && unseen === null) return row.checks;
  const reason = unseen ?? "The next snapshot checks it.";
  return { passed: [], notChecked: [{ kinds: [...INDEX_FINDING_KINDS], reason, isBlindSpot: true }] };
}

function toIndex(stored: Row): WatchedIndex {
  const { measuredAt, figures, problem: _, ...row } = stored;
  return {
    ...row,
    checks: currentChecks(stored),
    firstSeenAt: row.firstSeenAt.toISOString(),
    unchangedAt: toIso(row.unchangedAt),
    droppedAt: toIso(row.droppedAt),
    // Figures that were added after this row was written read as unknown.
    latest: measuredAt && {
      ...NO_FIGURES,
      ...camelCased(figures ?? {}),
      measuredAt: measuredAt.toISOString(),
    },
  };
}

function hasFinding(kind: NonNullable<IndexQuery["finding"]>): Prisma.Sql {
  return Prisma.sql`i.id IN (SELECT unnest(ARRAY[c.id, c.parent_id]) FROM findings f JOIN indexes c ON c.id = f.index_id
    WHERE c.dropped_at IS NULL AND ${FINDING_STATE} = 'open' AND ${kind} IN ('any', f.kind))`;
}

type Filters = Omit<IndexQuery, keyof PageQuery | "sort" | "order">;

/** Indexes as `i`, each with its state `s`, its database `d` and its scanned server `v`. */
export function indexesFor({ serverId, parentId }: Filters): Prisma.Sql {
  return serverId !== undefined && parentId === undefined ? OF_ONE_SERVER : INDEXES_WITH_STATE;
}

/** The query's filters, as a condition on `indexesFor`. */
export function matching(query: Filters): Prisma.Sql {
  const { serverId, database, parentId, runId, finding, search } = query;
  const conditions = [Prisma.sql`d.is_watched`, STATES[query.state]];
  if (serverId !== undefined)
    conditions.push(Prisma.sql`d.cluster_id = (SELECT cluster_id FROM servers WHERE id = ${serverId})`);
  if (database !== undefined) conditions.push(Prisma.sql`d.name = ${database}`);
  if (runId !== undefined) conditions.push(measuredBy(runId));
  if (finding !== undefined) conditions.push(hasFinding(finding));
  if (query.empty === "hide") conditions.push(Prisma.sql`NOT ${IS_HIDDEN_AS_EMPTY}`);
  if (parentId !== undefined) conditions.push(Prisma.sql`i.parent_id = ${parentId}`);
  else if (query.state === "present" && search.trim() === "" && runId === undefined)
    conditions.push(Prisma.sql`i.parent_id IS NULL`);
  if (search.trim() !== "") {
    conditions.push(
      Prisma.sql`strpos(lower(i.schema_name || '.' || i.name || ' ' || i.table_name), lower(${search.trim()})) > 0`,
    );
  }
  return Prisma.join(conditions, " AND ");
}

/** Looking for the worst finding is costly, and most of a server's indexes have none. */
function sortColumn({ sort, serverId }: IndexQuery): Prisma.Sql {
  if (sort !== "findings" || serverId === undefined) return SORT_COLUMNS[sort];
  return Prisma.sql`CASE WHEN i.is_partitioned OR i.id IN (
    SELECT index_id FROM findings WHERE is_open AND index_id IS NOT NULL AND database_id = ANY (ARRAY(
      SELECT id FROM databases WHERE cluster_id = (SELECT cluster_id FROM servers WHERE id = ${serverId})))
  ) THEN ${WORST_FINDING} END`;
}

/** In the API's default order and the dashboard's, an index of exactly the name searched for leads, and then one that differs only in case. */
export function orderOf(query: IndexQuery): Prisma.Sql {
  const direction = query.order === "asc" ? Prisma.sql`ASC` : Prisma.sql`DESC`;
  const thenByBloat =
    query.sort === "findings" ? Prisma.sql`s.reclaimable_bytes DESC NULLS LAST,` : Prisma.empty;
  const sorted = Prisma.sql`${sortColumn(query)} ${direction} NULLS LAST, ${thenByBloat} s.size_bytes DESC NULLS LAST, i.id`;
  const search = query.search.trim();
  const isDefaultOrder =
    query.order === "desc" && (query.sort === "reclaimable" || query.sort === "findings");
  if (search === "" || !isDefaultOrder) return sorted;
  return Prisma.sql`${search} IN (i.name, i.schema_name || '.' || i.name) DESC,
    lower(${search}) IN (lower(i.name), lower(i.schema_name || '.' || i.name)) DESC, ${sorted}`;
}

async function readPage(db: Queries, query: IndexQuery): Promise<Row[]> {
  const { serverId, search, sort, order, limit, offset } = query;
  // Only ids are sorted. The wide rows are put together for those of the page.
  const read = (more: Prisma.Sql): Promise<Row[]> => db.$queryRaw`
    SELECT listed.* FROM unnest(ARRAY(
      SELECT i.id ${indexesFor(query)} WHERE ${matching(query)} ${more} ORDER BY ${orderOf(query)} LIMIT ${limit} OFFSET ${offset}
    )) WITH ORDINALITY AS page (id, place), LATERAL (${SELECT} ${INDEXES_WITH_STATE} WHERE i.id = page.id OFFSET 0) AS listed
    ORDER BY place`;
  // Indexes of known bloat come straight from an index. Only a page that runs past them has to sort the whole fleet.
  const isByBloat =
    serverId === undefined && search.trim() === "" && sort === "reclaimable" && order === "desc";
  const known = isByBloat ? await read(Prisma.sql`AND s.reclaimable_bytes IS NOT NULL`) : [];
  return known.length === limit ? known : read(Prisma.empty);
}

async function countMatching(db: Queries, query: IndexQuery): Promise<number> {
  const { serverId, database, parentId, runId, finding, search, state } = query;
  const isFiltered = [database, parentId, runId, finding].some((given) => given !== undefined);
  const ofServer =
    serverId === undefined
      ? Prisma.empty
      : Prisma.sql`AND d.cluster_id = (SELECT cluster_id FROM servers WHERE id = ${serverId})`;
  const [{ total }] = await db.$queryRaw<[{ total: number }]>(
    isFiltered || search.trim() !== "" || state !== "present" || query.empty === "hide"
      ? Prisma.sql`SELECT count(*)::int AS total ${indexesFor(query)} WHERE ${matching(query)}`
      : Prisma.sql`SELECT coalesce(sum(t.top_level_count), 0)::int AS total FROM ${DATABASES_WITH_TOTALS}
          WHERE d.is_watched AND d.cluster_id IN (SELECT cluster_id FROM servers WHERE is_scanned) ${ofServer}`,
  );
  return total;
}

export async function listIndexes(db: Queries, query: IndexQuery): Promise<Page<WatchedIndex>> {
  return pageWith((await readPage(db, query)).map(toIndex), query, () => countMatching(db, query));
}

/** In no order. An id that names nothing is left out. */
export async function findIndexes(db: Queries, indexIds: number[]): Promise<WatchedIndex[]> {
  return (
    await db.$queryRaw<Row[]>`${SELECT} ${INDEXES_WITH_STATE} WHERE i.id = ANY (${indexIds}::int[])`
  ).map(toIndex);
}

export async function getIndex(db: Queries, indexId: number): Promise<WatchedIndex> {
  const [row] = await db.$queryRaw<Row[]>`${SELECT} ${INDEXES_WITH_STATE} WHERE i.id = ${indexId}`;
  if (!row) throw indexNotFound(indexId);
  return toIndex(row);
}
