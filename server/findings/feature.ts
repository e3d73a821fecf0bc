import type { Feature } from "../platform/feature.ts";
import { FOLLOWS_INDEX } from "../platform/store/retention-rules.ts";
import { repairingTimes } from "../runs/scheduler.ts";
import { thresholdsChanged } from "../thresholds/feature.ts";
import { findingEndpoints } from "./api.ts";
import { diagnoseCluster } from "./diagnose-cluster.ts";
import { repairFindingTimes } from "./store/findings.ts";
export const findings = {
  title: "Findings",
  endpoints: findingEndpoints,
  listeners: [
    thresholdsChanged.listen((serverId, isAffected, services) =>
      diagnoseCluster(services, serverId, isAffected),
    ),
    repairingTimes.listen(repairFindingTimes),
  ],
  retention: {
    findings: {
      part: "current",
      stays: "An index, a table or a database has one of each kind, which go with it.",
    },
    finding_events: { part: "events", deletes: ({ rollUps }) => `r.at < ${rollUps}` },
    unscanned_indexes: { part: "current", stays: "It has one row for each database." },
    index_checks: { part: "current", stays: FOLLOWS_INDEX },
  },
} satisfies Feature;
