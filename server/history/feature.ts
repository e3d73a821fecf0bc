import type { Feature } from "../platform/feature.ts";
import { FOLLOWS_INDEX } from "../platform/store/retention-rules.ts";
import { historyEndpoints } from "./api.ts";
export const history = {
  title: "Indexes",
  endpoints: historyEndpoints,
  retention: {
    measurements: { part: "snapshots", dropsPartitionsBefore: "snapshots" },
    table_measurements: { part: "snapshots", dropsPartitionsBefore: "snapshots" },
    horizons: { part: "snapshots", dropsPartitionsBefore: "snapshots" },
    caveats: { part: "snapshots", stays: "It has one row for each wording." },
    daily_measurements: { part: "roll-ups", dropsPartitionsBefore: "rollUps" },
    daily_table_measurements: { part: "roll-ups", dropsPartitionsBefore: "rollUps" },
    daily_horizons: { part: "roll-ups", dropsPartitionsBefore: "rollUps" },
    index_layouts: { part: "page-maps", stays: FOLLOWS_INDEX },
    past_layouts: {
      part: "page-maps",
      deletes: ({ snapshots, rollUps }) =>
        `r.measured_at < ${rollUps} OR r.index_id IN (SELECT id FROM indexes WHERE dropped_at < ${snapshots})`,
    },
  },
} satisfies Feature;
