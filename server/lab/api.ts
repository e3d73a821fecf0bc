import { judgeCell } from "../analysis/lab-cells.ts";
import type { Context } from "../api/context.ts";
import type { Download } from "../platform/model/download.ts";
import type { LabExportFormat } from "./model/request.ts";
import type { LabRun } from "./model/run.ts";
import { adviseFromCells } from "./results/advice.ts";
import { exportRun } from "./results/export.ts";
import { getLabRunSummary, listLabCells, requestLabCancel } from "./store.ts";

export async function getLabRun({ store }: Context, labRunId: number): Promise<LabRun> {
  const summary = await getLabRunSummary(store.db, labRunId);
  const { selfCheck } = summary.request;
  const stored = await listLabCells(store.db, labRunId);
  const cells = stored.map(({ plan, result }) => judgeCell(plan, result, selfCheck));
  return { ...summary, advice: adviseFromCells(cells, selfCheck), cells };
}

export async function cancelLabRun(context: Context, labRunId: number): Promise<LabRun> {
  await requestLabCancel(context.store.db, labRunId);
  return getLabRun(context, labRunId);
}

export async function exportLabRun(
  context: Context,
  labRunId: number,
  format: LabExportFormat,
): Promise<Download> {
  return exportRun(await getLabRun(context, labRunId), format);
}
