import type { CheckMethod } from "../../catalog/model/integrity.ts";
import { planAmcheck } from "./amcheck.ts";
import { planLookups } from "./lookups/plan.ts";
import type { PlanCheck } from "./method.ts";

/** How each method plans a check. */
export const PLANNERS: Partial<Record<CheckMethod, PlanCheck>> = {
  amcheck: planAmcheck,
  lookups: planLookups,
};
