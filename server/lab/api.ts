import { listExport } from "../platform/exports/endpoints.ts";
import type { Download } from "../platform/exports/model.ts";
import { sheet } from "../platform/exports/sheet.ts";
import { type Call, keeperOf } from "../platform/feature.ts";
import { forAdmin, forViewer } from "../platform/http/endpoint.ts";
import { type Page, type PageQuery, pageQuery } from "../platform/model/paging.ts";
import { LabKeeper } from "./keeper.ts";
import {
  type LabExportFormat,
  type LabRun,
  type LabRunSummary,
  labExportQuery,
  labRequestInput,
} from "./model.ts";
import { adviseFromCells } from "./results/advice.ts";
import { judgeCell } from "./results/cells.ts";
import { exportRun } from "./results/export.ts";
import { describeGains } from "./results/gains.ts";
import { loadDuring, warnOfLoad } from "./results/load.ts";
import { getLabRunSummary, listLabCells, listLabRuns, removeLabRun, requestLabCancel } from "./store.ts";

async function getLabRun({ store }: Call, labRunId: number): Promise<LabRun> {
  const summary = await getLabRunSummary(store.db, labRunId);
  const { selfCheck } = summary.request;
  const stored = await listLabCells(store.db, labRunId);
  const cells = stored.map(({ plan, result }) => judgeCell(plan, result, selfCheck));
  return {
    ...summary,
    gains: selfCheck ? [] : describeGains(cells),
    load: loadDuring(cells),
    loadWarning: warnOfLoad(cells),
    advice: adviseFromCells(cells, selfCheck),
    cells,
  };
}

async function cancelLabRun(call: Call, labRunId: number): Promise<LabRun> {
  await requestLabCancel(call.store.db, labRunId);
  return getLabRun(call, labRunId);
}

async function exportLabRun(call: Call, labRunId: number, format: LabExportFormat): Promise<Download> {
  return exportRun(await getLabRun(call, labRunId), format);
}

const LAB_RUNS = sheet<LabRunSummary>(
  "lab-runs",
  `id status preset startedAt finishedAt cellCount doneCount postgresVersions processor cores memoryBytes
  operatingSystem fileSystem loadAverage error`,
  ({ machine, request, postgresVersions }) => ({
    ...machine,
    preset: request.preset,
    postgresVersions: postgresVersions.join(", "),
  }),
);

const runPage = ({ store }: Call, query: PageQuery): Promise<Page<LabRunSummary>> =>
  listLabRuns(store.db, query);

export const labEndpoints = {
  previewLabRun: forAdmin(
    "POST /lab-previews",
    "What a lab run would take",
    (call, request) => keeperOf(call, LabKeeper).preview(request),
    { body: labRequestInput, isBodyOptional: true },
  ),
  listLabRuns: forViewer("GET /lab-runs", "List lab runs, newest first", runPage, {
    query: pageQuery,
  }),
  startLabRun: forAdmin(
    "POST /lab-runs",
    "Start a lab run",
    async (call, request) => getLabRun(call, await keeperOf(call, LabKeeper).start(request)),
    { status: 202, body: labRequestInput, isBodyOptional: true },
  ),
  getLabRun: forViewer("GET /lab-runs/{id}", "One lab run, with its cells and advice", getLabRun),
  removeLabRun: forAdmin("DELETE /lab-runs/{id}", "Remove a lab run", ({ store }, id) =>
    removeLabRun(store.db, id),
  ),
  getLabProgress: forViewer(
    "GET /lab-runs/{id}/progress",
    "A lab run without its cells, for polling",
    ({ store }, id) => getLabRunSummary(store.db, id),
  ),
  cancelLabRun: forAdmin("POST /lab-runs/{id}/cancel", "Stop a lab run", cancelLabRun),
  resumeLabRun: forAdmin(
    "POST /lab-runs/{id}/resume",
    "Resume a lab run, and measure its remaining cells",
    async (call, id) => getLabRun(call, await keeperOf(call, LabKeeper).resume(id)),
    { status: 202 },
  ),
  exportLabRun: forViewer("GET /lab-runs/{id}/export", "A lab run as a file", exportLabRun, {
    query: labExportQuery.transform(({ format }) => format),
    files: ["application/json", "text/csv", "text/markdown"],
  }),
  exportLabRuns: listExport("GET /lab-runs/export", "Export the list of lab runs", LAB_RUNS, runPage),
};
