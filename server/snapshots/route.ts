import { accessMethodOf } from "../catalog/model/access-methods.ts";
import type { CatalogIndex, CatalogTable } from "../catalog/model/listing.ts";
import type { Budget } from "../clusters/model.ts";
import { formatBytes } from "../platform/format/quantities.ts";
import { isWithin } from "../platform/model/schedule.ts";
import { DAY_MS, HOUR_MS } from "../platform/model/time.ts";
import { pagesPerRun as pagesPerRunOf } from "../runs/budget.ts";
import type { Skip } from "../runs/model.ts";
import { type Capabilities, chooseScanner } from "../sources/capabilities.ts";
import type { Pass } from "../sources/model.ts";
import { tableScanPages } from "../sources/table-scan.ts";
import type { Candidate } from "./model.ts";
import { firstPass, passPages, type ScanDepth } from "./scan-plan.ts";
import * as skips from "./skips.ts";

// Decides how one index or table is measured. It asks the server nothing.

/** Under a day, so that a nightly window is never missed by minutes. */
const FULL_SCAN_EVERY_MS = 20 * HOUR_MS;
/** Past this, a full scan that never gets its turn gives way to estimates again. */
const FULL_SCAN_KEPT_MS = 8 * DAY_MS;
/** From each of a table's two files. */
const TABLE_SAMPLE_PAGES = 2000;
/** For a table, its TOAST table and their indexes together, unless the run has plenty left. Few samples need a tenth of this. */
const MOST_ROW_SAMPLE_PAGES = 32_768;

export interface RouteInput {
  capabilities: Capabilities;
  depth: ScanDepth;
  budget: Budget;
  pagesPerRun: number;
  /** The database's, by OID. */
  tables: Map<number, CatalogTable>;
}

/** Beside pgstattuple, half of a small budget is left for the index's own pages. */
export function mostRowSamplePages(capabilities: Capabilities, pagesPerRun: number): number {
  const share = chooseScanner(capabilities)?.source === "pgstattuple" ? 0.5 : 1;
  return Math.min(MOST_ROW_SAMPLE_PAGES, Math.floor(share * pagesPerRun));
}

/** Whether a sample of its table's rows predicts its size. Its route gives the other figures, or stands in. */
export function usesRowSample(index: CatalogIndex, { capabilities, tables }: RouteInput): boolean {
  const isReadable =
    tables.get(index.owningTableOid)?.mayRead === true && !(index.isUnlogged && capabilities.isStandby);
  const isPredictable = index.isValid && accessMethodOf(index).isEstimated;
  return isReadable && isPredictable && chooseScanner(capabilities)?.source !== "exact";
}

export type Route =
  | { by: "nothing" | "size"; skip: Skip; pages: 0 }
  /** `why` is set where a scan was possible but too costly. */
  | { by: "estimate"; why: string | null; pages: 0 }
  /** For another kind than B-tree, none of whose pages can be read. */
  | { by: "rows"; pages: 0 }
  | { by: "stock"; schema: string; isOversize: boolean; pages: number }
  | { by: "extension"; schema: string; pass: Pass; pages: number };

/** For an index that is larger than a run's budget, where pgstattuple can only read all of it. */
function oversizeRoute(
  { index, prior }: Candidate,
  schema: string,
  filePages: number,
  given: RouteInput,
): Route {
  const { capabilities, budget, pagesPerRun } = given;
  const onStandby = budget.fullScanOnStandby && capabilities.isStandby;
  const ageMs = Date.now() - (prior.fullScanAtMs ?? 0);
  const mayScan = onStandby || (budget.fullScanHours !== null && isWithin(budget.fullScanHours, new Date()));
  if (mayScan && ageMs >= FULL_SCAN_EVERY_MS)
    return { by: "stock", schema, isOversize: true, pages: filePages };
  const wasScanned = prior.source === "pgstattuple" || (prior.source === "rows" && !prior.isDensityImplied);
  const hasSucceeded = wasScanned && (prior.measuredAtMs ?? 0) >= (prior.fullScanAtMs ?? 0);
  if ((onStandby || budget.fullScanHours) && hasSucceeded && ageMs < FULL_SCAN_KEPT_MS)
    return { by: "nothing", skip: skips.AWAITS_FULL_SCAN, pages: 0 };
  const limit = formatBytes(pagesPerRun * capabilities.blockBytes);
  const why = `pgstattuple would read the whole index, and a run may read only ${limit}. Raise the budget, allow full scans off-hours or on a standby, or install the leafwatch extension.`;
  return accessMethodOf(index).isEstimated
    ? { by: "estimate", why: `Estimated, because ${why}`, pages: 0 }
    : { by: "rows", pages: 0 };
}

/** `pages` is the most that the route will visit. It never exceeds a whole run's, unless it is marked oversize. */
export function chooseRoute(
  candidate: Candidate,
  size: { filePages: number; tablePages: number },
  given: RouteInput,
): Route {
  const { capabilities, depth, pagesPerRun } = given;
  const { index } = candidate;
  const { extensionFunction, stockFunction, hasLeaves, hasPageModel, isEstimated, isPredicted } =
    accessMethodOf(index);
  const { filePages } = size;
  const scanner = chooseScanner(capabilities);
  if (index.isUnlogged && capabilities.isStandby)
    return { by: "nothing", skip: skips.UNLOGGED_ON_STANDBY, pages: 0 };
  if (!index.isValid) return { by: "size", skip: skips.invalid(index.name), pages: 0 };

  const predicts = hasPageModel && capabilities.predictsKinds;
  if (scanner?.source === "exact" && (extensionFunction || predicts)) {
    const checksDeadRows = depth.checksDeadRows && (hasLeaves || predicts);
    const followsLinks = predicts && accessMethodOf(index).followsLinks;
    const first = firstPass(filePages, { exact: depth.exact, checksDeadRows, followsLinks }, pagesPerRun);
    const pass = predicts ? { ...first, edgePages: 0, predicts } : first;
    const tablePages = Math.min(pass.tablePages, size.tablePages);
    return {
      by: "extension",
      schema: scanner.schema,
      pass,
      pages: passPages(filePages, { ...pass, tablePages }),
    };
  }
  if (scanner?.source === "pgstattuple" && stockFunction) {
    // It reads only the metapage.
    if (stockFunction === "pgstatginindex")
      return { by: "stock", schema: scanner.schema, isOversize: false, pages: 1 };
    const samplePages = usesRowSample(index, given) ? mostRowSamplePages(capabilities, pagesPerRun) : 0;
    if (filePages + samplePages > pagesPerRun)
      return oversizeRoute(candidate, scanner.schema, filePages, given);
    return { by: "stock", schema: scanner.schema, isOversize: false, pages: filePages };
  }
  if (isEstimated) return { by: "estimate", why: null, pages: 0 };
  if (isPredicted) return { by: "rows", pages: 0 };
  return { by: "size", skip: skips.needsExtension(index.accessMethod), pages: 0 };
}

export type TableRoute =
  | { by: "nothing"; skip: Skip; pages: 0 }
  | { by: "size"; skip: Skip; pages: 0 }
  | { by: "rows"; pages: number }
  /** Null reads every page. */
  | { by: "extension"; schema: string; samplePages: number | null; pages: number };

/** A scan of a table cannot go on in a later run, so it may take only half of what the rate allows in one. */
function mayReadWhole(pages: number, { budget, capabilities, pagesPerRun: allowed }: RouteInput): boolean {
  const reachable = pagesPerRunOf({ ...budget, maxPagesPerRun: null }, capabilities.blockBytes);
  return pages <= Math.min(allowed, reachable / 2);
}

export function chooseTableRoute(
  table: CatalogTable,
  size: Record<"ownPages" | "toastPages", number>,
  given: RouteInput,
): TableRoute {
  const { capabilities, depth, pagesPerRun } = given;
  const { schema } = capabilities.extensions.leafwatch;
  const pages = size.ownPages + size.toastPages;
  if (table.isUnlogged && capabilities.isStandby)
    return { by: "nothing", skip: skips.UNLOGGED_ON_STANDBY, pages: 0 };
  if (capabilities.scansTables && schema !== null) {
    const isWhole = depth.exact && mayReadWhole(pages, given);
    const samplePages = isWhole ? null : Math.min(TABLE_SAMPLE_PAGES, Math.floor(pagesPerRun / 3) - 1);
    return { by: "extension", schema, samplePages, pages: tableScanPages(size, samplePages) };
  }
  return table.mayRead
    ? { by: "rows", pages: Math.min(pages, mostRowSamplePages(capabilities, pagesPerRun)) }
    : { by: "size", skip: skips.TABLE_NOT_READABLE, pages: 0 };
}
