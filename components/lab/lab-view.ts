import {
  createLoader,
  createParser,
  createSerializer,
  type inferParserType,
  parseAsStringLiteral,
} from "nuqs/server";
import { LAB_WORKLOADS } from "@/server/lab/model.ts";
import { idsParameter } from "../compare/compare-view.ts";
import type { Crumb } from "../shell/page-header.tsx";
import { pageParameter } from "../ui/paging.ts";
import { MATCH_KINDS } from "./run-matching.ts";

export const LAB_CRUMB: Crumb = { href: "/lab", label: "Scan lab" };

export const labListParameters = { page: pageParameter, ticked: idsParameter };
export const loadLabList = createLoader(labListParameters);
export const labListHref = createSerializer(labListParameters);

const runIdParameter = createParser({
  parse: (text) => (/^[1-9]\d{0,8}$/.test(text) ? Number(text) : null),
  serialize: String,
});

export const labCompareParameters = {
  a: runIdParameter,
  b: runIdParameter,
  show: parseAsStringLiteral(MATCH_KINDS),
  workload: parseAsStringLiteral(LAB_WORKLOADS),
  page: pageParameter,
};

export type LabCompareView = inferParserType<typeof labCompareParameters>;

export const loadLabCompare = createLoader(labCompareParameters);
export const labCompareHref = createSerializer(labCompareParameters);
