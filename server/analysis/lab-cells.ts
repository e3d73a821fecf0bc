import { type CellPlan, type CellResult, type LabCell, NO_RESULT } from "../lab/model/run.ts";
import { compareRuns } from "../lab/results/cells.ts";
import { median } from "../platform/statistics.ts";
import { publishedFigure } from "./lab-published.ts";

function statusOf(result: CellResult | null): LabCell["status"] {
  if (result === null) return "waiting";
  return result.skipReason === null ? "measured" : "skipped";
}

/** A self-check compares nothing that anybody has published. */
export function judgeCell(plan: CellPlan, result: CellResult | null, isSelfCheck: boolean): LabCell {
  const known = { ...NO_RESULT, ...result };
  return {
    ...plan,
    status: statusOf(result),
    ...compareRuns(known.baselineMs, known.candidateMs),
    stockMedianMs: median(known.stockMs),
    fileReadMedianMs: median(known.fileReadMs),
    published: isSelfCheck ? null : publishedFigure(plan),
    ...known,
  };
}
