import { parseAsBoolean, parseAsString } from "nuqs/server";
import { pageParameter } from "@/components/ui/paging.ts";
import { defineView, type ViewOf } from "@/components/ui/view.ts";
import type { SpacePlanQuery } from "@/server/maintenance/space/model.ts";

export const planView = defineView({
  free: parseAsString.withDefault(""),
  allowBlocking: parseAsBoolean.withDefault(false),
  page: pageParameter,
});
export type PlanView = ViewOf<typeof planView>;

export function planQueryOf({ free, allowBlocking }: PlanView): SpacePlanQuery {
  return { ...(free.trim() && { free }), allowBlocking: `${allowBlocking}` };
}
