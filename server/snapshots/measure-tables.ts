import { type TableSpace, UNMEASURED_TABLE } from "../catalog/model/table-space.ts";
import { readTableSizes, type TableSize } from "../catalog/queries/files.ts";
import { totalCost } from "../runs/budget.ts";
import type { Skip } from "../runs/model.ts";
import { scanTableInPieces, scanTables } from "../sources/table-scan.ts";
import { confirmEmptyTail } from "./empty-tail.ts";
import type { BatchEnd, Job, Measuring } from "./measure-batch.ts";
import type { TableCandidate, TableResult } from "./model.ts";
import { chooseTableRoute, type TableRoute } from "./route.ts";
import { FIRST_PIECE_PAGES, followingPiecePages, PIECE_SECONDS, statementPages } from "./scan-plan.ts";
import * as skips from "./skips.ts";

// Measures several tables of one database with a few statements, as measure-batch.ts does for indexes.

type TableJob = Job<TableCandidate>;
type TablesEnd = BatchEnd<TableCandidate, TableResult>;
type ScanJob = TableJob & { route: TableRoute & { by: "extension" } };

function sizeOnly({ candidate }: TableJob, size: TableSize, skip: Skip): TableResult {
  // Nothing needs to be read to know that an empty file stays empty.
  if (size.sizeBytes === 0) {
    const nothing = { rebuiltBytes: 0, rebuiltMarginBytes: 0, toastRebuiltBytes: 0, liveRows: 0 };
    return { candidate, space: { ...UNMEASURED_TABLE, ...size, ...nothing }, skip: null };
  }
  return { candidate, space: { ...UNMEASURED_TABLE, ...size, caveat: skip.reason }, skip };
}

function scanned({ candidate }: TableJob, space: TableSpace): TableResult {
  return { candidate, space, skip: space.source === null ? skips.sizeOnly(space.caveat ?? "") : null };
}

async function withExtension(measuring: Measuring, jobs: ScanJob[], end: TablesEnd): Promise<void> {
  const { session, runBudget, capabilities } = measuring;
  const [first] = jobs;
  if (!first) return;
  const scanner = { session, schema: first.route.schema, blockBytes: capabilities.blockBytes };
  if (first.route.samplePages === null && first.route.pages > statementPages(runBudget)) {
    const piecePages = (last: { pages: number; elapsedMs: number } | null): number =>
      Math.min(
        last ? followingPiecePages(last.pages, last.elapsedMs) : FIRST_PIECE_PAGES,
        runBudget.pagesPerSecond * PIECE_SECONDS,
      );
    const space = await scanTableInPieces({ ...scanner, runBudget, piecePages }, first.oid);
    if (space) end.results.push(scanned(first, space));
    else end.missing.push(first);
    return;
  }
  const wanted = jobs.map(({ oid, route }) => ({ oid, samplePages: route.samplePages }));
  const byOid = await runBudget.read(
    jobs.reduce((sum, { route }) => sum + route.pages, 0),
    () => scanTables(scanner, wanted),
    (found) => totalCost([...found.values()].map(({ cost }) => cost)),
  );
  for (const job of jobs) {
    const space = byOid.get(job.oid)?.space;
    if (space) end.results.push(scanned(job, space));
    else end.missing.push(job);
  }
}

export async function measureTables(measuring: Measuring, jobs: TableJob[]): Promise<TablesEnd> {
  const { session, runBudget, capabilities, samples, standInFor } = measuring;
  const end: TablesEnd = { results: [], later: [], missing: [], overBudget: [] };
  const sizes = await readTableSizes(
    session,
    jobs.map(({ oid }) => oid),
  );
  const toScan: ScanJob[] = [];
  const toSample: TableJob[] = [];
  let pages = 0;
  for (const job of jobs) {
    const size = sizes.get(job.oid);
    if (!size) {
      end.missing.push(job);
      continue;
    }
    const toastPages = size.toastBytes / capabilities.blockBytes;
    const ownPages = size.sizeBytes / capabilities.blockBytes - toastPages;
    const route = chooseTableRoute(job.candidate.table, { ownPages, toastPages }, measuring);
    if (route.by === "nothing") end.results.push({ candidate: job.candidate, space: null, skip: route.skip });
    else if (route.by === "size") end.results.push(sizeOnly(job, size, route.skip));
    else if (route.by === "rows" && (!standInFor || samples.of(job.oid))) toSample.push(job);
    else if (standInFor) end.results.push(sizeOnly(job, size, { kind: "postponed", reason: standInFor }));
    else if (jobs.length > 1 && pages + route.pages > statementPages(runBudget)) end.later.push(job);
    else if (pages + route.pages > runBudget.pagesLeft) end.overBudget.push(job);
    else if (route.by === "extension") {
      toScan.push({ route, ...job });
      pages += route.pages;
    }
  }
  await withExtension(measuring, toScan, end);
  await samples.take(
    toSample.map(({ oid }) => oid),
    0,
  );
  for (const job of toSample) {
    const sample = samples.of(job.oid);
    if (!sample) (jobs.length > 1 ? end.later : end.overBudget).push(job);
    else {
      const size = sample.skip?.kind === "error" ? sizes.get(job.oid) : undefined;
      const space = sample.space ?? (size ? { ...UNMEASURED_TABLE, ...size } : null);
      end.results.push({ candidate: job.candidate, space, skip: sample.skip });
    }
  }
  for (const result of end.results)
    result.space &&= await confirmEmptyTail(measuring, result.candidate.table, result.space);
  return end;
}
