import { camelCased, snakeCasedJson } from "../../platform/model/field-names.ts";
import { inPages, PAGE_IDS, readPages } from "../../platform/store/bulk.ts";
import { iso } from "../../platform/store/columns.ts";
import * as Prisma from "../../platform/store/prisma.ts";
import type { Queries } from "../../platform/store/store.ts";
import type { Skip } from "../../runs/model.ts";
import { clearBloatBytes } from "../format.ts";
import type { CatalogTable } from "../model/listing.ts";
import { type TableSpace, UNMEASURED_TABLE } from "../model/table-space.ts";

// Each table's newest state. A statement takes all the tables, so a batch costs few round trips.

/** What came of one attempt at one table. One that was skipped may still have its size. */
export interface TableAttempt {
  tableId: number;
  at: Date;
  space: TableSpace | null;
  skip: Skip | null;
  /** The counters and settings as they stood before it was measured, to tell later whether it has changed. */
  changeMark?: string | null;
}

const NO_SPACE = { ...UNMEASURED_TABLE, sizeBytes: null, toastBytes: null };

/** Stored with the names of the history's columns, and without nulls. */
export function toTableSpace(stored: object): TableSpace {
  return Object.assign({ ...NO_SPACE }, camelCased(stored)) as unknown as TableSpace;
}

/** A table that failed or had to wait keeps its last prediction, with its time: a bare size must not push that out. */
async function withoutBareSizes(tx: Queries, attempts: TableAttempt[]): Promise<TableAttempt[]> {
  const bareIds = attempts.flatMap(({ tableId, space, skip }) =>
    space?.source === null && skip && skip.kind !== "limit" ? tableId : [],
  );
  if (bareIds.length === 0) return attempts;
  const rows = await tx.$queryRaw<{ id: number }[]>`
    SELECT table_id AS id FROM table_states WHERE table_id = ANY (${bareIds}::int[]) AND bloat_bytes IS NOT NULL`;
  const known = new Set(rows.map(({ id }) => id));
  return attempts.map((attempt) => (known.has(attempt.tableId) ? { ...attempt, space: null } : attempt));
}

/** Only a table that had its turn has been attempted. */
function attemptFields({ tableId, at, skip, changeMark }: TableAttempt): object {
  return {
    tableId,
    attemptedAt: skip?.kind === "postponed" ? null : at.toISOString(),
    skipKind: skip?.kind ?? null,
    skipReason: skip?.reason ?? null,
    changeMark: !skip || skip.kind === "limit" ? (changeMark ?? null) : null,
  };
}

function rounded(space: TableSpace): TableSpace {
  const copy: Record<string, unknown> = { ...space };
  for (const name in copy) {
    const value = copy[name];
    if (typeof value === "number" && name !== "scanMs") copy[name] = Math.round(value);
  }
  return copy as unknown as TableSpace;
}

async function saveMeasured(tx: Queries, attempts: TableAttempt[]): Promise<void> {
  const rows = attempts.flatMap((attempt) => {
    if (!attempt.space) return [];
    const space = rounded(attempt.space);
    const state = Object.assign(attemptFields(attempt), {
      measuredAt: attempt.at.toISOString(),
      bloatBytes: clearBloatBytes(space),
    });
    return `{"space":${snakeCasedJson(space)},${snakeCasedJson(state).slice(1)}`;
  });
  if (rows.length === 0) return;
  await tx.$executeRaw`
    WITH given AS (
      SELECT * FROM jsonb_populate_recordset(NULL::table_states, ${`[${rows.join()}]`}::jsonb)
    ), history AS (
      INSERT INTO table_measurements (table_id, measured_at, source, size_bytes, toast_bytes, rebuilt_bytes, rebuilt_margin_bytes, dead_tuple_bytes, live_rows)
      SELECT given.table_id, given.measured_at, m.source, m.size_bytes, m.toast_bytes, m.rebuilt_bytes, m.rebuilt_margin_bytes, m.dead_tuple_bytes, m.live_rows
      FROM given, jsonb_populate_record(NULL::table_measurements, space) AS m
      ON CONFLICT DO NOTHING
    )
    INSERT INTO table_states AS old (table_id, attempted_at, skip_kind, skip_reason, change_mark, measured_at, size_bytes, toast_bytes, bloat_bytes, space)
    SELECT table_id, attempted_at, skip_kind, skip_reason, change_mark, measured_at, (space ->> 'size_bytes')::bigint,
      (space ->> 'toast_bytes')::bigint, bloat_bytes, space
    FROM given
    ON CONFLICT (table_id) DO UPDATE SET attempted_at = coalesce(excluded.attempted_at, old.attempted_at),
      skip_kind = excluded.skip_kind, skip_reason = excluded.skip_reason, change_mark = excluded.change_mark,
      measured_at = excluded.measured_at, unchanged_at = NULL, space = excluded.space,
      size_bytes = excluded.size_bytes, toast_bytes = excluded.toast_bytes, bloat_bytes = excluded.bloat_bytes`;
}

/** The earlier figures stay. Having to wait is worth saying only of a table that has neither figures nor another reason. */
async function saveUnmeasured(tx: Queries, attempts: TableAttempt[]): Promise<void> {
  const rows = attempts.flatMap((attempt) =>
    attempt.space || attempt.skip?.kind === "unchanged" ? [] : snakeCasedJson(attemptFields(attempt)),
  );
  if (rows.length === 0) return;
  await tx.$executeRaw`
    INSERT INTO table_states AS old (table_id, attempted_at, skip_kind, skip_reason)
    SELECT table_id, attempted_at, skip_kind, skip_reason FROM json_populate_recordset(NULL::table_states, ${`[${rows.join()}]`}::json)
    ON CONFLICT (table_id) DO UPDATE SET attempted_at = coalesce(excluded.attempted_at, old.attempted_at),
      skip_kind = excluded.skip_kind, skip_reason = excluded.skip_reason, change_mark = NULL
    WHERE excluded.skip_kind IS DISTINCT FROM 'postponed' OR (old.bloat_bytes IS NULL AND old.skip_kind IS NULL)`;
}

/** Stores each table's newest figures, a point of its history, or why there is neither. A table may be named only once. */
export async function saveTableSpaces(tx: Queries, all: TableAttempt[]): Promise<void> {
  if (all.length === 0) return;
  const attempts = await withoutBareSizes(tx, all);
  await saveMeasured(tx, attempts);
  await saveUnmeasured(tx, attempts);
  const unchanged = attempts.filter(({ space, skip }) => !space && skip?.kind === "unchanged");
  if (unchanged.length > 0)
    await tx.$executeRaw`UPDATE table_states SET unchanged_at = ${unchanged[0]?.at}
      WHERE table_id = ANY (${unchanged.map(({ tableId }) => tableId)}::int[])`;
  await tx.$executeRaw`INSERT INTO stale_totals (database_id)
    SELECT DISTINCT database_id FROM tables WHERE id = ANY (${all.map(({ tableId }) => tableId)}::int[])`;
}

/** For figures that are of a file which is gone. Their history stays. */
export async function forgetTableSpaces(tx: Queries, tableIds: number[]): Promise<void> {
  if (tableIds.length === 0) return;
  await tx.$executeRaw`UPDATE table_states SET (attempted_at, skip_kind, skip_reason, measured_at, unchanged_at, change_mark,
      space, size_bytes, toast_bytes, bloat_bytes) = (NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL)
    WHERE table_id = ANY (${tableIds}::int[])`;
}

export interface NewFile {
  id: number;
  oldFileNode: number;
  fileNode: number;
}

/** `tableIds` is by OID. Writes only the rows that change, and gives the tables that now have another file. */
export async function saveTableTraits(
  tx: Queries,
  tableIds: Map<number, number>,
  tables: CatalogTable[],
): Promise<NewFile[]> {
  const newFiles: NewFile[] = [];
  for (const page of inPages(tables)) newFiles.push(...(await saveTraitsPage(tx, tableIds, page)));
  return newFiles;
}

function saveTraitsPage(
  tx: Queries,
  tableIds: Map<number, number>,
  tables: CatalogTable[],
): Promise<NewFile[]> {
  const rows = tables.map(({ counters: _, ...traits }) => ({
    id: tableIds.get(traits.oid),
    parent: tableIds.get(traits.parentOid ?? 0),
    traits,
  }));
  return tx.$queryRaw`
    WITH changed AS MATERIALIZED (
      SELECT given.*, known.traits AS old_traits
      FROM jsonb_to_recordset(${JSON.stringify(rows)}::jsonb) AS given (id int, parent int, traits jsonb)
      LEFT JOIN LATERAL (SELECT traits FROM table_states WHERE table_id = id OFFSET 0) AS known ON true
      WHERE given.traits IS DISTINCT FROM known.traits OR parent IS NOT NULL
    ), saved AS (
      INSERT INTO table_states (table_id, traits) SELECT id, traits FROM changed WHERE traits IS DISTINCT FROM old_traits
      ON CONFLICT (table_id) DO UPDATE SET traits = excluded.traits
    ), placed AS (
      UPDATE tables t SET parent_id = parent, is_partitioned = (traits -> 'isPartitioned')::boolean FROM changed
      WHERE t.id = changed.id AND (t.parent_id, t.is_partitioned) IS DISTINCT FROM (parent, (traits -> 'isPartitioned')::boolean)
    )
    SELECT id, (old_traits -> 'fileNode')::float8 AS "oldFileNode", (traits -> 'fileNode')::float8 AS "fileNode"
    FROM changed WHERE old_traits -> 'fileNode' <> traits -> 'fileNode'`;
}

/** Only the primary counts writes and vacuums, whichever node is scanned. */
export async function saveTableCounters(
  tx: Queries,
  databaseId: number,
  tables: CatalogTable[],
): Promise<void> {
  const byOid = Object.fromEntries(tables.map(({ oid, counters }) => [oid, counters]));
  await tx.$executeRaw`
    WITH given AS MATERIALIZED (
      SELECT id, nullif(${JSON.stringify(byOid)}::jsonb -> oid::text, 'null') AS counters
      FROM tables WHERE database_id = ${databaseId} AND dropped_at IS NULL
    )
    UPDATE table_states s SET counters = given.counters FROM given
    WHERE s.table_id = given.id AND s.counters IS DISTINCT FROM given.counters`;
}

/** A table as it was last listed, with the primary's counters and what is stored of its space. */
export interface TableState extends CatalogTable {
  id: number;
  /** For a partition, the table at the top of its tree. */
  parentId: number | null;
  /** Null until it is measured, and again after a rewrite or a break in history. A partitioned table has none. */
  space: TableSpace | null;
  /** Why the last attempt gave no prediction. */
  skip: Skip | null;
  triedAtMs: number | null;
  measuredAtMs: number | null;
  /** Its figures are known to have held up to this time. */
  currentAt: string | null;
  changeMark: string | null;
  /** When a snapshot last found it rewritten or truncated. */
  rewrittenAtMs: number | null;
}

/** The tables that a database had when it was last listed, or those of them that `ids` names. */
export async function readTableStates(
  db: Queries,
  databaseId: number,
  ids?: number[],
): Promise<TableState[]> {
  const pages = readPages<Omit<TableState, keyof CatalogTable> & { traits: CatalogTable }>(
    db,
    Prisma.sql`tables WHERE database_id = ${databaseId} AND dropped_at IS NULL
      ${ids ? Prisma.sql`AND id = ANY (${ids}::int[])` : Prisma.empty}`,
    Prisma.sql`
      SELECT t.id, t.parent_id AS "parentId", s.traits, s.counters, CASE WHEN NOT t.is_partitioned THEN s.space END AS space,
        CASE WHEN s.skip_kind IS NOT NULL THEN json_build_object('kind', s.skip_kind, 'reason', s.skip_reason) END AS skip,
        1000 * date_part('epoch', s.attempted_at) AS "triedAtMs", 1000 * date_part('epoch', s.measured_at) AS "measuredAtMs",
        ${iso("greatest(s.measured_at, s.unchanged_at)")} AS "currentAt", s.change_mark AS "changeMark",
        (SELECT 1000 * date_part('epoch', at) FROM (SELECT * FROM table_events WHERE table_id = t.id ORDER BY at DESC LIMIT 1) AS newest
          WHERE kind = 'rewritten') AS "rewrittenAtMs"
      FROM tables t JOIN table_states s ON s.table_id = t.id
      WHERE t.id = ANY (${PAGE_IDS}) AND s.traits IS NOT NULL ORDER BY t.id`,
  );
  const states: TableState[] = [];
  for await (const page of pages)
    for (const { traits, ...state } of page)
      states.push(Object.assign(traits, state, { space: state.space && toTableSpace(state.space) }));
  return states;
}
