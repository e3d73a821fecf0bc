import type { CheckMethod } from "../../catalog/model/integrity.ts";
import { planAmcheck } from "./amcheck.ts";
import { planExtension } from "./extension.ts";
import { planLookups } from "./lookups/plan.ts";
import type { PlanCheck } from "./method.ts";

/** How each method plans a check. */
export const PLANNERS: Record<CheckMethod, PlanCheck> = {
  extension: planExtension,
  amcheck: planAmcheck,
  lookups: planLookups,
};
