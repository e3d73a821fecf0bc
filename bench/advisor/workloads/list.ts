import type { Workload } from "../workload.ts";
import { helpDesk } from "./help-desk.ts";
import { tpch } from "./tpch.ts";
import { web } from "./web.ts";
import { writes } from "./writes.ts";

export const WORKLOADS = { web, writes, tpch, "help-desk": helpDesk } satisfies Record<string, Workload>;

export type WorkloadName = keyof typeof WORKLOADS;

export const WORKLOAD_NAMES = Object.keys(WORKLOADS) as WorkloadName[];
