import { Problem } from "../platform/model/problem.ts";
import type { RunFeature } from "../runs/execute-run.ts";
import { workloadEndpoints } from "./api.ts";
import { WORKLOAD_RETENTION } from "./store/retention.ts";

/** The statements that a server runs, and the indexes that they use and lack. */
export const workload = {
  title: "Workload",
  endpoints: workloadEndpoints,
  runKinds: {
    advisor: {
      work: () => Promise.reject(new Problem("conflict", "No statements have been read yet.")),
      isWorthScheduling: async () => false,
    },
  },
  retention: WORKLOAD_RETENTION,
} satisfies RunFeature;
