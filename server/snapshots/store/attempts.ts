import { crc32 } from "node:zlib";
import { type Figures, figuresWith, reclaimableBytes } from "../../catalog/model/figures.ts";
import { markIndexesStale } from "../../catalog/store/database-totals.ts";
import { methodOf } from "../../history/model.ts";
import { KEPT_FROM_BYTES, keepLayouts } from "../../history/store/layouts.ts";
import { saveCaveats } from "../../history/store/measurements.ts";
import { columnOf } from "../../history/store/series.ts";
import { snakeCasedJson } from "../../platform/model/field-names.ts";
import * as Prisma from "../../platform/store/prisma.ts";
import type { Queries } from "../../platform/store/store.ts";
import type { Outcome } from "../model.ts";

// Stores the outcome of attempts to measure indexes. Each statement takes all of them, so a batch costs few round trips.

const RECENT_COUNT = 30;

/** What to store beside a candidate's figures. */
export interface Entry {
  indexId: number;
  /** As they stood before the scan, so that a write during it shows as a change. */
  changeMark: string | null;
  tableWrites: number | null;
}

interface Attempt extends Outcome, Entry {
  runId: number;
  at: Date;
}

function asJson(rows: object[]): string {
  return `[${rows.map(snakeCasedJson).join()}]`;
}

/** A failed scan may have learnt the size. That must not push out the page figures of the last good one. */
async function withoutBareSizes(tx: Queries, attempts: Attempt[]): Promise<Attempt[]> {
  const failed = attempts.filter(({ figures, skip }) => figures && skip?.kind === "error");
  if (failed.length === 0) return attempts;
  const known = await tx.$queryRaw<{ id: number }[]>`SELECT index_id AS id FROM index_states
    WHERE index_id = ANY (${failed.map(({ indexId }) => indexId)}::int[]) AND source IS NOT NULL`;
  return attempts.map((attempt) =>
    known.some(({ id }) => id === attempt.indexId) ? { ...attempt, figures: null } : attempt,
  );
}

const SMALLINT_MAX = 2 ** 15 - 1;
const INTEGER_MAX = 2 ** 31 - 1;
/** History has narrow columns for these, and stores null for more. Only an index of 16 TB has more pages than an integer holds. */
const NARROW_FIGURES = [
  ...figuresWith("unit", "pages").map((figure) => ({ figure, max: INTEGER_MAX })),
  ...figuresWith("unit", "leaves").map((figure) => ({ figure, max: SMALLINT_MAX })),
];

function methodCode(figures: Parameters<typeof methodOf>[0]): number {
  return crc32(methodOf(figures)) & SMALLINT_MAX;
}

/** What `measurements` holds in place of the figures of the same name, or beside them. */
function historyFields(
  { runId, indexId }: Attempt,
  figures: Figures,
  measuredAt: string,
  caveatId: number | undefined,
): object {
  const fields: Record<string, unknown> = {
    run_id: runId,
    index_id: indexId,
    measured_at: measuredAt,
    method: methodCode(figures),
    caveat_id: caveatId,
  };
  for (const { figure, max } of NARROW_FIGURES)
    if ((figures[figure] ?? 0) > max) fields[columnOf(figure)] = null;
  return fields;
}

/** An estimate that stands in for a postponed scan is no attempt, and must not let the next run defer the index. */
function measuredRow(attempt: Attempt, figures: Figures, caveatId: number | undefined): string {
  const { at, skip, isStandIn, changeMark, tableWrites, bytesPerRow, bestState } = attempt;
  const isPostponed = skip?.kind === "postponed";
  const state = {
    tableWrites,
    isPostponed,
    skipKind: isPostponed ? null : (skip?.kind ?? null),
    skipReason: isPostponed ? null : (skip?.reason ?? null),
    // No counter shows that ranges have been summarized.
    changeMark: isStandIn || skip?.kind === "error" || figures.unsummarizedPercent ? null : changeMark,
    reclaimableBytes: reclaimableBytes(figures),
    bestBytesPerRow: bytesPerRow,
    bestState,
    history: historyFields(attempt, figures, at.toISOString(), caveatId),
  };
  return `{"figures":${snakeCasedJson(figures)},${snakeCasedJson(state).slice(1)}`;
}

async function saveMeasured(tx: Queries, attempts: Attempt[]): Promise<void> {
  const caveatIds = await saveCaveats(
    tx,
    attempts.map(({ figures }) => figures?.caveat ?? null),
  );
  const rows = attempts.flatMap((attempt) =>
    attempt.figures ? measuredRow(attempt, attempt.figures, caveatIds.get(attempt.figures.caveat)) : [],
  );
  if (rows.length === 0) return;
  await tx.$executeRaw`
    WITH given AS (
      SELECT given.*, jsonb_populate_record(jsonb_populate_record(NULL::measurements, figures), history) AS point
      FROM jsonb_to_recordset(${`[${rows.join()}]`}::jsonb) AS given (figures jsonb, history jsonb, is_postponed boolean, skip_kind text,
        skip_reason text, change_mark text, table_writes bigint, reclaimable_bytes bigint, best_bytes_per_row float8, best_state jsonb)
    ),
    history AS (INSERT INTO measurements SELECT (point).* FROM given)
    INSERT INTO index_states AS old (index_id, attempted_at, skip_kind, skip_reason, measured_at, source, size_bytes, reclaimable_bytes,
      leaf_pages, leaf_density_percent, leaf_fragmentation_percent, scan_ms, change_mark, table_writes, best_bytes_per_row,
      best_state, figures, recent_density_percents)
    SELECT (point).index_id, CASE WHEN NOT is_postponed THEN (point).measured_at END, skip_kind, skip_reason, (point).measured_at,
      (point).source, (point).size_bytes, reclaimable_bytes, (figures ->> 'leaf_pages')::bigint, density,
      (figures ->> 'leaf_fragmentation_percent')::float8, (figures ->> 'scan_ms')::float8, change_mark, table_writes, best_bytes_per_row,
      best_state, figures, array_remove(ARRAY[density], NULL)
    FROM given, LATERAL (SELECT (figures ->> 'leaf_density_percent')::float8 AS density) AS exact
    ON CONFLICT (index_id) DO UPDATE SET attempted_at = coalesce(excluded.attempted_at, old.attempted_at),
      skip_kind = excluded.skip_kind, skip_reason = excluded.skip_reason,
      measured_at = excluded.measured_at, source = excluded.source, size_bytes = excluded.size_bytes,
      reclaimable_bytes = excluded.reclaimable_bytes, leaf_pages = excluded.leaf_pages,
      leaf_density_percent = excluded.leaf_density_percent, leaf_fragmentation_percent = excluded.leaf_fragmentation_percent,
      scan_ms = excluded.scan_ms, figures = excluded.figures, unchanged_at = NULL,
      change_mark = excluded.change_mark, table_writes = excluded.table_writes,
      best_bytes_per_row = least(old.best_bytes_per_row, excluded.best_bytes_per_row),
      -- A trial build may have ended since this run read the state.
      best_state = coalesce(excluded.best_state || jsonb_strip_nulls(jsonb_build_object('trial', old.best_state -> 'trial')), old.best_state),
      -- An implied density is no point on the same line as a measured one.
      recent_density_percents = CASE WHEN excluded.figures -> 'is_density_implied' IS DISTINCT FROM old.figures -> 'is_density_implied'
        THEN excluded.recent_density_percents ELSE (old.recent_density_percents || excluded.recent_density_percents)
        [greatest(1, cardinality(old.recent_density_percents || excluded.recent_density_percents) - ${RECENT_COUNT - 1}::int):] END`;
}

/** The earlier figures stay in place, with their own time. A postponed index is left exactly as it was. */
async function saveUnmeasured(tx: Queries, attempts: Attempt[]): Promise<void> {
  const rows = attempts.flatMap(({ figures, indexId, at, skip }) =>
    figures || skip?.kind === "unchanged" || skip?.kind === "postponed"
      ? []
      : { indexId, attemptedAt: at, skipKind: skip?.kind ?? null, skipReason: skip?.reason ?? null },
  );
  if (rows.length === 0) return;
  await tx.$executeRaw`
    INSERT INTO index_states (index_id, attempted_at, skip_kind, skip_reason)
    SELECT index_id, attempted_at, skip_kind, skip_reason
    FROM json_populate_recordset(NULL::index_states, ${asJson(rows)}::json)
    ON CONFLICT (index_id) DO UPDATE SET attempted_at = excluded.attempted_at, skip_kind = excluded.skip_kind,
      skip_reason = excluded.skip_reason, change_mark = NULL`;
}

async function saveUnchanged(tx: Queries, attempts: Attempt[]): Promise<void> {
  const unchanged = attempts.filter(({ skip }) => skip?.kind === "unchanged");
  if (unchanged.length === 0) return;
  await tx.$executeRaw`UPDATE index_states SET unchanged_at = ${unchanged[0]?.at}
    WHERE index_id = ANY (${unchanged.map(({ indexId }) => indexId)}::int[])`;
}

async function saveLayouts(tx: Queries, attempts: Attempt[]): Promise<void> {
  const rows = attempts.flatMap(({ layout, figures, indexId, at }) =>
    layout ? { indexId, measuredAt: at, sampled: figures?.source === "sampled", layout } : [],
  );
  if (rows.length === 0) return;
  await tx.$executeRaw`
    INSERT INTO index_layouts SELECT * FROM json_populate_recordset(NULL::index_layouts, ${asJson(rows)}::json)
    ON CONFLICT (index_id) DO UPDATE SET measured_at = excluded.measured_at, sampled = excluded.sampled, layout = excluded.layout`;
  const largeIds = attempts.flatMap(({ layout, figures, indexId }) =>
    layout && (figures?.sizeBytes ?? 0) >= KEPT_FROM_BYTES ? indexId : [],
  );
  if (largeIds.length > 0) await keepLayouts(tx, largeIds);
}

type Defined = Pick<Attempt, "indexId" | "definition">;

function updateDefinitions(attempts: Defined[]): Prisma.Sql {
  const rows = attempts.flatMap(({ indexId, definition }) =>
    definition === null ? [] : { id: indexId, definition },
  );
  return Prisma.sql`UPDATE indexes i SET definition = given.definition
    FROM json_to_recordset(${JSON.stringify(rows)}::json) AS given (id int, definition text)
    WHERE i.id = given.id AND i.definition IS DISTINCT FROM given.definition`;
}

export async function saveDefinitions(tx: Queries, definitions: Defined[]): Promise<void> {
  if (definitions.length > 0) await tx.$executeRaw(updateDefinitions(definitions));
}

function idsOf(attempts: Attempt[]): Prisma.Sql {
  return Prisma.sql`${`{${attempts.map(({ indexId }) => indexId)}}`}::text::int[]`;
}

export async function saveAttempts(tx: Queries, all: Attempt[]): Promise<void> {
  if (all.length === 0) return;
  const attempts = await withoutBareSizes(tx, all);
  await saveMeasured(tx, attempts);
  await saveUnmeasured(tx, attempts);
  await saveUnchanged(tx, attempts);
  await saveLayouts(tx, attempts);
  await tx.$executeRaw`WITH defined AS (${updateDefinitions(attempts)}), marked AS (${markIndexesStale(idsOf(attempts))})
    DELETE FROM unfinished_scans WHERE index_id = ANY (${idsOf(attempts.filter(({ skip }) => skip === null))})`;
}
