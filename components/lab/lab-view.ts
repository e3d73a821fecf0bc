import { createParser, parseAsStringLiteral } from "nuqs/server";
import { defineView, type ViewOf } from "@/components/ui/view.ts";
import { LAB_WORKLOADS } from "@/server/lab/model.ts";
import { idsParameter } from "../compare/compare-view.ts";
import type { Crumb } from "../shell/page-header.tsx";
import { pageParameter } from "../ui/paging.ts";
import { MATCH_KINDS } from "./run-matching.ts";

export const LAB_CRUMB: Crumb = { href: "/lab", label: "Lab" };

export const labListView = defineView({ page: pageParameter, ticked: idsParameter });
const runIdParameter = createParser({
  parse: (text) => (/^[1-9]\d{0,8}$/.test(text) ? Number(text) : null),
  serialize: String,
});

export const labCompareView = defineView({
  a: runIdParameter,
  b: runIdParameter,
  show: parseAsStringLiteral(MATCH_KINDS),
  workload: parseAsStringLiteral(LAB_WORKLOADS),
  page: pageParameter,
});
export type LabCompareView = ViewOf<typeof labCompareView>;
