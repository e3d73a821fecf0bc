import { accessMethodOf } from "../catalog/model/access-methods.ts";
import type { CheckMethod } from "../catalog/model/integrity.ts";
import { DEFAULT_BUDGET } from "../clusters/model.ts";
import { TOAST_DENIED } from "./checks/lookups/plan.ts";
import { type CheckContext, type CheckPlan, type CheckTarget, isObstacle } from "./checks/method.ts";
import { PLANNERS } from "./checks/methods.ts";

// Decides how one index is checked.

/** For an index and its table together. Reading this many costs little more than a sample does. */
const SMALL_PAGES = 512;

export interface Step {
  method: CheckMethod;
  plan: CheckPlan;
  /** The check can pass without it, so it gives way to the budget, and its failure is only noted. */
  isExtra: boolean;
}

export interface Choice {
  steps: Step[];
  /** Why the other methods are not used. */
  obstacles: string[];
}

const TOO_LARGE: Record<CheckMethod, string> = {
  extension: "The extension's check needs more pages than a run may read. Raise the budget.",
  amcheck:
    "amcheck was left out, because it reads the whole index and its table, and the budget has no room for that. A full check on request includes it.",
  lookups: "The lookups need more pages than a run may read. Raise the budget.",
};

export const NO_ROOM_FOR_AMCHECK = TOO_LARGE.amcheck;

/** Only a full check may read without end. */
export function mostPagesOfRun({ runBudget }: Pick<CheckContext, "runBudget">, isFull: boolean): number {
  const { pagesPerRun } = runBudget;
  return isFull || Number.isFinite(pagesPerRun) ? pagesPerRun : (DEFAULT_BUDGET.maxPagesPerRun ?? 0);
}

/** `sparePages` is what the run can still give to amcheck beside a sample. */
export async function chooseMethods(
  context: CheckContext,
  target: CheckTarget,
  { isFull, sparePages }: { isFull: boolean; sparePages: number },
): Promise<Choice> {
  const obstacles: string[] = [];
  const mostPages = mostPagesOfRun(context, isFull);

  /** A method that cannot read everything still gives its sample. */
  async function planOf(method: CheckMethod, readsAll: boolean): Promise<CheckPlan | null> {
    const plan = await PLANNERS[method](context, target, { isFull: readsAll });
    if (!plan) return null;
    const limit = !isObstacle(plan) && plan.isFull ? mostPages : context.runBudget.pagesPerRun;
    if (!isObstacle(plan) && (plan.pages <= limit || (plan.isResumable && isFull))) return plan;
    if (readsAll && method !== "amcheck") return planOf(method, false);
    obstacles.push(isObstacle(plan) ? plan.reason : TOO_LARGE[method]);
    return null;
  }

  const readsAll = isFull || target.indexPages + target.tablePages <= SMALL_PAGES;
  const extension = await planOf("extension", readsAll);
  const amcheck = await planOf("amcheck", isFull);
  let lookups = extension ? null : await planOf("lookups", readsAll);
  // Neither of these can go on in a later run, so both must fit into one.
  const fitTogether = (): boolean =>
    !amcheck || !lookups || amcheck.pages + lookups.pages <= context.runBudget.pagesPerRun;
  if (isFull && !fitTogether()) lookups = await planOf("lookups", false);
  const isExtra = extension !== null || (lookups !== null && !isFull);
  const hasRoom = !amcheck || (fitTogether() && (!isExtra || isFull || amcheck.pages <= sparePages));
  if (!hasRoom) obstacles.push(NO_ROOM_FOR_AMCHECK);

  const steps: Step[] = [];
  if (extension) steps.push({ method: "extension", plan: extension, isExtra: false });
  if (amcheck && hasRoom) steps.push({ method: "amcheck", plan: amcheck, isExtra });
  if (lookups) steps.push({ method: "lookups", plan: lookups, isExtra: false });
  // One grant is cure enough, and the other methods' cures would only bury it.
  if (steps.length === 0 && obstacles.includes(TOAST_DENIED)) return { steps, obstacles: [TOAST_DENIED] };
  if (steps.length + obstacles.length === 0)
    obstacles.push(`No method checks ${accessMethodOf(target.index).label} indexes for corruption.`);
  return { steps, obstacles: [...new Set(obstacles)] };
}
