import type { CheckMethod } from "../../catalog/model/integrity.ts";
import type { PlanCheck } from "./method.ts";

/** How each method plans a check. */
export const PLANNERS: Partial<Record<CheckMethod, PlanCheck>> = {};
