import type { Workload } from "../workload.ts";
import { tpch } from "./tpch.ts";
import { web } from "./web.ts";
import { writes } from "./writes.ts";

export const WORKLOADS = { web, writes, tpch } satisfies Record<string, Workload>;

export type WorkloadName = keyof typeof WORKLOADS;

export const WORKLOAD_NAMES = Object.keys(WORKLOADS) as WorkloadName[];
