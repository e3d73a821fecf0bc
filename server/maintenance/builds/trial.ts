import { accessMethodOf, buildTraitsOf } from "../../catalog/model/access-methods.ts";
import type { CatalogIndex } from "../../catalog/model/listing.ts";
import { formatCount } from "../../platform/format/quantities.ts";
import { Z_95 } from "../../sources/rows/draw.ts";
import type { TrialResult } from "../model/operation.ts";
import type { TrialTable } from "./queries.ts";
import type { TrialReadings } from "./trial-script.ts";
import { type BuildFacts, buildWorkBytes, clusteredBytes, listsOf, optionOf } from "./work.ts";

// Builds an index on two samples of its table's blocks, and draws a line through both sizes.

const MB = 1024 * 1024;
const USUAL_SHARE = 0.2;
/** A table up to this size is taken whole. */
const LEAST_SAMPLE_BYTES = 8 * MB;
const MOST_SAMPLE_BYTES = 256 * MB;
/** Two builds of the same rows differ by about this share. */
const BUILD_NOISE = 0.03;
/** What the line may be off by, for each doubling from the sample to the table. */
const ERROR_PER_DOUBLING = 0.08;
/** A concurrent rebuild also writes WAL, and reads the table and the new index again to validate it. */
const CONCURRENT_SLOWDOWN = 1.5;

export const TRIAL_LOCK =
  "ACCESS SHARE on the table, as for a SELECT. Reads, writes and VACUUM continue; DDL waits.";

export interface TrialPlan {
  table: TrialTable;
  /** The larger of the two samples. */
  samplePages: number;
  share: number;
}

/** The bounds count the TOAST table, since that is where large values are. */
export function planTrial(table: TrialTable, blockBytes: number): TrialPlan {
  const { heapBytes, totalBytes } = table;
  const bytes = Math.min(Math.max(USUAL_SHARE * totalBytes, LEAST_SAMPLE_BYTES), MOST_SAMPLE_BYTES);
  const share = Math.min(1, bytes / totalBytes);
  return { table, share, samplePages: Math.max(2, Math.ceil((share * heapBytes) / blockBytes)) };
}

/** What previews and the audit log show in place of the script. */
export function outlineTrial({ structure, accessMethod }: CatalogIndex, plan: TrialPlan | null): string {
  const pages = plan && plan.share < 1 ? ` /* ${formatCount(plan.samplePages)} of its pages */` : "";
  return [
    "BEGIN;",
    `CREATE TEMPORARY TABLE leafwatch_trial AS SELECT … FROM ${structure.quotedTable}${pages};`,
    `CREATE INDEX ON leafwatch_trial USING ${accessMethod} …;`,
    "ROLLBACK;",
  ].join("\n");
}

/**
 * Until an IVFFlat list fills its first page, more rows add nothing to its size, and the line is too flat. Then its
 * entries tell more.
 */
function hasUnfilledLists(facts: BuildFacts, smallerBytes: number): boolean {
  return buildTraitsOf(facts).cost === "k-means" && smallerBytes < 3 * listsOf(facts) * facts.blockBytes;
}

/** Null if the sample shows nothing of the index: it found no rows, or the index keeps its data outside its file. */
export function trialResult(
  readings: TrialReadings,
  index: CatalogIndex,
  facts: BuildFacts,
): TrialResult | null {
  const { tablePages, samplePages, squaredSteps, indexedRows, builds } = readings;
  const [smaller, larger] = builds;
  const share = tablePages === 0 ? 1 : samplePages / tablePages;
  if (!smaller || !larger?.sizeBytes || (share < 1 && (larger.rows === smaller.rows || indexedRows === 0)))
    return null;
  const { blockBytes } = facts;
  const tableRows = larger.rows / share;
  // How many times the step between the two builds is repeated to reach all rows.
  const steps = share === 1 ? 0 : (tableRows - larger.rows) / (larger.rows - smaller.rows);
  const stepBytes = Math.max(0, larger.sizeBytes - smaller.sizeBytes);
  const isUnfilled = share < 1 && hasUnfilledLists(facts, smaller.sizeBytes);
  const lineBytes = larger.sizeBytes + steps * stepBytes;
  // A line magnifies a chance difference in how full the two builds' pages are. With an entry for each row, plain
  // proportion is a second opinion.
  const isProportional = accessMethodOf(facts).hasEntryPerRow && buildTraitsOf(facts).cost !== "k-means";
  const halfGapBytes = isProportional
    ? ((larger.sizeBytes - blockBytes) / share + blockBytes - lineBytes) / 2
    : 0;
  const bytes = isUnfilled
    ? Math.max(larger.sizeBytes, clusteredBytes(facts, larger.entries / share))
    : lineBytes + halfGapBytes;
  const rebuiltBytes = blockBytes * Math.round(bytes / blockBytes);
  const countError = (Z_95 * Math.sqrt(((1 - share) * squaredSteps) / 2)) / Math.max(1, larger.rows);
  const predicateError =
    Z_95 * Math.sqrt((1 - share) * (1 / Math.max(1, indexedRows) - 1 / Math.max(1, larger.rows)));
  const lineError = BUILD_NOISE + ERROR_PER_DOUBLING * Math.log2(1 / share);
  const roundingBytes = blockBytes * (isUnfilled ? listsOf(facts) / 4 : steps);
  const workBytes = buildWorkBytes(facts, samplePages * blockBytes, larger.sizeBytes) / CONCURRENT_SLOWDOWN;
  return {
    rebuiltBytes,
    rebuiltMarginBytes: Math.round(
      rebuiltBytes * Math.hypot(countError, predicateError, lineError) +
        roundingBytes +
        Math.abs(halfGapBytes),
    ),
    expectedMs: (larger.ms * buildWorkBytes(facts, tablePages * blockBytes, rebuiltBytes)) / workBytes,
    ...{ tableRows: Math.round(tableRows), sampledRows: larger.rows, sampledPercent: 100 * share },
    ...{ indexedRows: Math.round(indexedRows / share), buildMs: larger.ms, workBytes },
    ...{ fileNode: index.fileNode, fillFactorPercent: optionOf(facts, "fillfactor") },
  };
}
