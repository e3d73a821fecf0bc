import { join } from "node:path";
import type pg from "pg";
import type { TestDatabase } from "../postgres.ts";
import { reindexedBytes } from "./scans.ts";

/** Resolves to the indexes' names. The fixture explains its variables. */
export async function loadKindsZoo(
  database: TestDatabase,
  variables: Record<string, string>,
): Promise<string[]> {
  await database.psql(join(import.meta.dirname, "../fixtures/kinds-zoo.sql"), { variables });
  const rows = await database.query(
    "SELECT oid::regclass::text AS name FROM pg_class WHERE relnamespace = 'kinds_zoo'::regnamespace AND relkind = 'i' ORDER BY 1",
  );
  return rows.map(({ name }) => name);
}

/** A prediction beside the truth, in points of today's size, or of the rebuilt size if the index would grow. */
export interface Trial {
  index: string;
  kind: string;
  state: string;
  read: "exact" | "sampled";
  sizePoints: number;
  bloatPoints: number;
  predictedPoints: number;
  marginPoints: number;
}

export const errorPoints = (trial: Trial): number => Math.abs(trial.predictedPoints - trial.bloatPoints);

/** Below this, one page is more than a point. */
const SMALLEST_SCALE_BYTES = 100 * 8192;
const SAMPLE_PAGES = 100;

export async function tryPredictions(client: pg.Client, indexes: string[]): Promise<Trial[]> {
  // Every prediction comes before the first REINDEX, which sets the table's hint bits.
  const { rows } = await client.query(
    `SELECT index, to_json(leafwatch_predict(index::regclass, pages, 1)) AS row
     FROM unnest($1::text[]) index, (VALUES (NULL), (${SAMPLE_PAGES})) sample (pages)`,
    [indexes],
  );
  const trials: Trial[] = [];
  for (const index of indexes) {
    const truth = await reindexedBytes(client, index);
    for (const { row } of rows.filter((one) => one.index === index)) {
      const points = (bytes: number): number =>
        Math.round((1000 * bytes) / Math.max(row.index_size, truth, SMALLEST_SCALE_BYTES)) / 10;
      trials.push({
        index,
        kind: row.access_method,
        state: index.slice(index.lastIndexOf("_") + 1),
        read: row.sampled ? "sampled" : "exact",
        sizePoints: points(row.index_size),
        bloatPoints: points(row.index_size - truth),
        predictedPoints: points(row.index_size - (row.rebuilt_bytes ?? Number.NaN)),
        marginPoints: points(row.rebuilt_margin_bytes ?? Number.NaN),
      });
    }
  }
  return trials;
}

/** The rows of the table in docs/methods/index-kinds.md. */
export function worstErrors(trials: Trial[]): Record<string, Record<string, string>> {
  const table: Record<string, Record<string, string>> = {};
  for (const { kind, state } of trials) {
    const group = trials.filter((trial) => trial.kind === kind && trial.state === state);
    const worst = (read: Trial["read"]): string =>
      Math.max(0, ...group.filter((trial) => trial.read === read).map(errorPoints)).toFixed(0);
    table[kind] = { ...table[kind], [state]: `${worst("exact")} / ${worst("sampled")}` };
  }
  return table;
}
