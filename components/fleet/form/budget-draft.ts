import { numberOrText } from "@/components/forms/typed-values.ts";
import { type Budget, DEFAULT_BUDGET } from "@/server/clusters/model.ts";
import type { Hours } from "@/server/platform/model/schedule.ts";

export type LimitName = "maxPagesPerRun" | "maxMbPerSecond" | "timeLimitSeconds";
export type HoursName = "allowedHours" | "fullScanHours";

/** A setting keeps what was typed while it is switched off. */
interface Switched<Value> {
  isOn: boolean;
  value: Value;
}

export interface BudgetDraft extends Record<LimitName, Switched<string>>, Record<HoursName, Switched<Hours>> {
  maxAgeHours: string;
  fullScanOnStandby: boolean;
}

const NIGHT: Hours = { from: "22:00", to: "06:00", timeZone: "UTC" };

export function budgetDraft(budget: Budget): BudgetDraft {
  const limit = (name: LimitName): Switched<string> => ({
    isOn: budget[name] !== null,
    value: String(budget[name] ?? DEFAULT_BUDGET[name]),
  });
  const hours = (name: HoursName): Switched<Hours> => ({
    isOn: budget[name] !== null,
    value: budget[name] ?? NIGHT,
  });
  return {
    maxPagesPerRun: limit("maxPagesPerRun"),
    maxMbPerSecond: limit("maxMbPerSecond"),
    timeLimitSeconds: limit("timeLimitSeconds"),
    allowedHours: hours("allowedHours"),
    maxAgeHours: String(budget.maxAgeHours),
    fullScanHours: hours("fullScanHours"),
    fullScanOnStandby: budget.fullScanOnStandby,
  };
}

export function budgetOf(draft: BudgetDraft): Record<keyof Budget, unknown> {
  const limit = (name: LimitName): unknown => (draft[name].isOn ? numberOrText(draft[name].value) : null);
  const hours = (name: HoursName): unknown => (draft[name].isOn ? draft[name].value : null);
  return {
    maxPagesPerRun: limit("maxPagesPerRun"),
    maxMbPerSecond: limit("maxMbPerSecond"),
    timeLimitSeconds: limit("timeLimitSeconds"),
    allowedHours: hours("allowedHours"),
    maxAgeHours: numberOrText(draft.maxAgeHours),
    fullScanHours: hours("fullScanHours"),
    fullScanOnStandby: draft.fullScanOnStandby,
  };
}
