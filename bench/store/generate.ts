import { createHash } from "node:crypto";
import { readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type pg from "pg";
import { refreshAllTotals } from "../../server/catalog/store/database-totals.ts";
import { refreshCoverage } from "../../server/integrity/store/coverage.ts";
import type { Connection } from "../../server/platform/connections/model.ts";
import { formatCount } from "../../server/platform/format/quantities.ts";
import { cacheDir } from "../../server/platform/local-postgres/data-folder.ts";
import { DAY_MS } from "../../server/platform/model/time.ts";
import { PACKAGE_ROOT } from "../../server/platform/package.ts";
import { pruneIfDue } from "../../server/storage/pruning.ts";
import { readPruning } from "../../server/storage/store/retention.ts";
import type { BenchOptions } from "../benchmark.ts";
import { type Product, withProductIn } from "../product.ts";
import { copyRows } from "./copy-rows.ts";
import { FIRST_ID, planOf, presentRows, SNAPSHOTS_PER_INDEX, snapshotRows } from "./fleet-rows.ts";
import { SPECIMEN_INDEXES } from "./specimen.ts";

/** After that, the default retention would begin to drop its snapshots. */
const REUSED_FOR_MS = 14 * DAY_MS;

export interface GeneratedStore {
  dataDir: string;
  recipe: string;
  generatedAt: string;
  /** Of the first round of pruning, which rolled up every day but the last. */
  rollUpMs: number;
}

/** A hash of all that decides what the store holds. */
async function recipeOf(serverCount: number): Promise<string> {
  const schema = await readFile(
    join(PACKAGE_ROOT, "server/platform/store/migrations/0001_initial.sql"),
    "utf8",
  );
  const parts = [
    schema.replace(/^\s*--.*\n/gm, ""),
    planOf(serverCount),
    presentRows(serverCount),
    snapshotRows(0),
  ];
  return createHash("sha256").update(JSON.stringify(parts)).digest("hex");
}

async function multiply(
  client: pg.ClientBase,
  serverCount: number,
  report: (step: string) => void,
): Promise<void> {
  await client.query(`SELECT ensure_partition(relname, now() - days * interval '1 day')
    FROM generate_series(0, ${Math.ceil(SNAPSHOTS_PER_INDEX / 24)}) AS days, pg_class WHERE relkind = 'p'`);
  // Foreign keys hold by construction, and checking them would double the time.
  await client.query(
    "SET session_replication_role = replica; SET synchronous_commit = off; SET work_mem = '256MB'",
  );
  await client.query(planOf(serverCount));
  for (const copy of presentRows(serverCount)) await copyRows(client, copy);
  for (let hour = 0; hour < SNAPSHOTS_PER_INDEX; hour += 1) {
    if (hour % 20 === 0) report(`round ${hour + 1} of ${SNAPSHOTS_PER_INDEX}`);
    for (const copy of snapshotRows(hour)) await copyRows(client, copy);
  }
  for (const table of ["clusters", "servers", "databases", "tables", "indexes"])
    await client.query(`SELECT setval(pg_get_serial_sequence('${table}', 'id'), max(id)) FROM ${table}`);
  await client.query(
    `INSERT INTO stale_totals (database_id) SELECT id FROM databases WHERE id >= ${FIRST_ID}`,
  );
}

async function fill(
  product: Product,
  specimen: Connection,
  serverCount: number,
  report: (step: string) => void,
): Promise<number> {
  const { api, context } = product;
  const { db, pool } = context.store;
  const realId = await product.add(specimen);
  const { measuredCount } = await product.snapshot(realId);
  if (measuredCount !== SPECIMEN_INDEXES) throw new Error(`The specimen has ${measuredCount} indexes.`);
  const client = await pool.connect();
  await multiply(client, serverCount, report).finally(() => client.release(true));
  await api.removeServer(realId);
  report("vacuuming");
  await pool.query("VACUUM ANALYZE");
  await refreshAllTotals({ db });
  for (let nth = 0; nth < serverCount; nth += 1) await refreshCoverage(db, FIRST_ID + nth);
  report("rolling up");
  const startedMs = performance.now();
  await pruneIfDue(context, new Date(), new AbortController().signal);
  const rollUpMs = performance.now() - startedMs;
  const { error } = await readPruning(db);
  if (error) throw new Error(error);
  await pool.query("VACUUM ANALYZE");
  return rollUpMs;
}

/** Its servers are paused, so nothing ever connects to them. It is kept for the next run. */
export async function generatedStore(
  serverCount: number,
  specimen: Connection,
  { parentDir, onProgress }: BenchOptions,
): Promise<GeneratedStore> {
  const dataDir = join(parentDir ?? cacheDir(), `generated-store-${serverCount}`);
  const label = join(dataDir, "generated.json");
  const recipe = await recipeOf(serverCount);
  const kept: GeneratedStore | null = await readFile(label, "utf8").then(JSON.parse, () => null);
  if (kept?.recipe === recipe && Date.now() - Date.parse(kept.generatedAt) < REUSED_FOR_MS)
    return { ...kept, dataDir };

  const report = (step: string): void =>
    onProgress(`store: generating ${formatCount(serverCount)} servers, ${step}`);
  report(`in ${dataDir}`);
  await rm(dataDir, { recursive: true, force: true });
  const rollUpMs = await withProductIn(dataDir, onProgress, (product) =>
    fill(product, specimen, serverCount, report),
  );
  const store = { dataDir, recipe, generatedAt: new Date().toISOString(), rollUpMs };
  await writeFile(label, JSON.stringify(store));
  return store;
}
