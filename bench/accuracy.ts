import { readFile } from "node:fs/promises";
import { join } from "node:path";
import type { CatalogIndex } from "../server/catalog/model/listing.ts";
import { readIndexes } from "../server/catalog/queries/indexes.ts";
import { recordEnvironment } from "../server/lab/environment.ts";
import { type LabCluster, withLabCluster } from "../server/lab/lab-cluster.ts";
import { nameReader } from "../server/platform/connections/names.ts";
import type { Session } from "../server/platform/connections/session.ts";
import { markdownTable } from "../server/platform/format/markup.ts";
import { formatBytes, formatCount, UNKNOWN } from "../server/platform/format/quantities.ts";
import { PACKAGE_ROOT } from "../server/platform/package.ts";
import { FIRST_SAMPLE_PAGES, firstPass } from "../server/snapshots/scan-plan.ts";
import { correctDensityFormula, scaleDensityToFillFactor } from "../server/sources/estimate/correction.ts";
import { estimateRebuilt } from "../server/sources/estimate/estimate.ts";
import { findStatisticsAccess, readIndexStatistics } from "../server/sources/estimate/queries.ts";
import { setupScript } from "../server/sources/estimate/setup-script.ts";
import type { IndexStatistics, Pass } from "../server/sources/model.ts";
import type { Benchmark, BenchOptions } from "./benchmark.ts";
import { describeEnvironment } from "./markdown.ts";

const SEEDS = 20;
const BLOCK_BYTES = 8192;
const METHODS = [
  "Ours, default",
  "Ours, sampled",
  "Density formula",
  "Corrected formula",
  "Catalog estimate",
];

interface Predictions {
  index: CatalogIndex;
  sizeBytes: number;
  /** For each method, every answer that it gave. */
  answers: (number | null)[][];
}

interface StockRow {
  sizeBytes: number;
  internalPages: number;
  leafPages: number;
  leafDensityPercent: number;
}

async function queryOne<Row extends object>(
  cluster: LabCluster,
  sql: string,
  values: unknown[],
): Promise<Row> {
  return (await cluster.query<Row>(sql, values))[0] as Row;
}

/** Statement by statement, as psql would: VACUUM refuses to run in a batch. */
async function loadZoo(cluster: LabCluster): Promise<void> {
  const script = await readFile(join(PACKAGE_ROOT, "test/fixtures/index-zoo.sql"), "utf8");
  for (const statement of script.split(/;$/m)) await cluster.query(statement);
  await cluster.query("RESET search_path; SELECT pg_stat_force_next_flush()");
}

async function scan(cluster: LabCluster, oid: number, pass: Pass, seed: number): Promise<number> {
  const { bytes } = await queryOne<{ bytes: number }>(
    cluster,
    `SELECT rebuilt_bytes::float8 AS bytes
      FROM leafwatch_btree($1::oid, sample_pages => $2, table_pages => $3, seed => $4)`,
    [oid, pass.samplePages, pass.tablePages, seed],
  );
  return bytes;
}

async function predict(
  cluster: LabCluster,
  index: CatalogIndex,
  statistics: IndexStatistics,
): Promise<Predictions> {
  const figures = await queryOne<StockRow>(
    cluster,
    `SELECT index_size::float8 AS "sizeBytes", internal_pages::int AS "internalPages", leaf_pages::int AS "leafPages",
      avg_leaf_density AS "leafDensityPercent" FROM pgstatindex($1::oid::regclass)`,
    [index.oid],
  );
  const { sizeBytes } = figures;
  const usual = firstPass(sizeBytes / BLOCK_BYTES, { exact: false, checksDeadRows: true });
  const sampled: number[] = [];
  for (let seed = 1; seed <= SEEDS; seed += 1)
    sampled.push(await scan(cluster, index.oid, { ...usual, samplePages: FIRST_SAMPLE_PAGES }, seed));
  const known = { statistics, fillFactorPercent: index.fillFactorPercent ?? 90, blockBytes: BLOCK_BYTES };
  const answers = [
    [await scan(cluster, index.oid, usual, 0)],
    sampled,
    [scaleDensityToFillFactor(figures, known.fillFactorPercent, BLOCK_BYTES)],
    [correctDensityFormula({ ...known, figures }).rebuiltBytes],
    [estimateRebuilt({ ...known, sizeBytes, bestBytesPerRow: null }).rebuiltBytes],
  ];
  return { index, sizeBytes, answers };
}

/** The one furthest from zero. Unknown if any is. */
function worst(errors: (number | null)[]): number | null {
  return errors.reduce((a, b) => (a === null || b === null ? null : Math.abs(b) > Math.abs(a) ? b : a));
}

function formatError(points: number | null): string {
  if (points === null) return UNKNOWN;
  const digits = Math.abs(points).toFixed(1);
  return Number(digits) === 0 ? digits : `${points > 0 ? "+" : "−"}${digits}`;
}

async function measure(cluster: LabCluster, { onProgress }: BenchOptions): Promise<string> {
  const environment = await recordEnvironment(cluster);
  onProgress("accuracy: loading the zoo");
  await loadZoo(cluster);
  await cluster.query(setupScript(null));

  onProgress("accuracy: predicting");
  await cluster.query("SET ROLE pg_monitor");
  const session: Session = {
    read: async <Row>({ text }: { text: string }) => (await cluster.query(text)) as Row[],
  };
  const indexes = (await readIndexes(session, nameReader(session, "UTF8"))).filter(
    ({ schema }) => schema === "zoo",
  );
  const oids = indexes.map(({ oid }) => oid);
  const statistics = await readIndexStatistics(session, await findStatisticsAccess(session), oids);
  const predictions: Predictions[] = [];
  for (const index of indexes)
    predictions.push(await predict(cluster, index, statistics.get(index.oid) as IndexStatistics));
  await cluster.query("RESET ROLE");

  onProgress("accuracy: rebuilding");
  const rows: string[][] = [];
  const errors: (number | null)[][] = [];
  for (const { index, sizeBytes, answers } of predictions) {
    await cluster.query(`REINDEX INDEX ${index.quotedName}`);
    const sizeSql = "SELECT pg_relation_size($1::oid)::float8 AS bytes";
    const { bytes } = await queryOne<{ bytes: number }>(cluster, sizeSql, [index.oid]);
    const points = answers.map((given) =>
      worst(given.map((answer) => (answer === null ? null : (100 * (answer - bytes)) / sizeBytes))),
    );
    errors.push(points);
    rows.push([`\`${index.name}\``, formatBytes(sizeBytes), formatBytes(bytes), ...points.map(formatError)]);
  }
  const worstCases = METHODS.map((_, at) => formatError(worst(errors.map((points) => points[at] ?? null))));
  return [
    "### The size after `REINDEX`",
    "Predicted less real size, in points of today's size: above zero, a rebuild gives back more than was predicted. " +
      `"Default" is a default snapshot's first pass. "Sampled" is the worst of ${SEEDS} seeds at ` +
      `${formatCount(FIRST_SAMPLE_PAGES)} pages, which is all of a smaller index. ` +
      "All ran as `pg_monitor`, after the set-up script.",
    markdownTable(["Index", "Today", "Rebuilt", ...METHODS], [...rows, ["**Worst**", "", "", ...worstCases]]),
    describeEnvironment(environment),
  ].join("\n\n");
}

export const accuracy: Benchmark = (options) =>
  withLabCluster(options, (cluster) => measure(cluster, options));
