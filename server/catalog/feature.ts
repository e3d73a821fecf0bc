import type { Feature } from "../platform/feature.ts";
import { FOLLOWS_INDEX } from "../platform/store/retention-rules.ts";
export const catalog = {
  retention: {
    // Findings and policies ask when an index was last rebuilt.
    index_events: {
      part: "events",
      deletes: ({ rollUps }) => `r.at < ${rollUps} AND (r.kind <> 'rebuilt'
      OR EXISTS (SELECT FROM index_events WHERE index_id = r.index_id AND kind = 'rebuilt' AND at > r.at))`,
    },
    indexes: {
      part: "current",
      deletes: ({ rollUps }) =>
        `r.dropped_at < ${rollUps} AND NOT EXISTS (SELECT FROM operations WHERE index_id = r.id)`,
      // Each cascades through every partition.
      rowsPerBatch: 100,
    },
    table_events: { part: "events", deletes: ({ rollUps }) => `r.at < ${rollUps}` },
    table_states: { part: "current", stays: "It has one row for each table." },
    tables: {
      part: "current",
      deletes: ({ rollUps }) =>
        `r.dropped_at < ${rollUps} AND NOT EXISTS (SELECT FROM indexes WHERE table_id = r.id)`,
    },
    databases: {
      part: "current",
      deletes: ({ rollUps }) =>
        `r.dropped_at < ${rollUps} AND NOT EXISTS (SELECT FROM indexes WHERE database_id = r.id)`,
      rowsPerBatch: 100,
    },
    index_usage: { part: "current", stays: FOLLOWS_INDEX },
    table_usage: { part: "current", stays: "It has one row for each database of each server." },
    table_counts: { part: "snapshots", dropsPartitionsBefore: "snapshots" },
    node_readings: { part: "current", stays: "It has one row for each database of each server." },
    collation_records: { part: "current", stays: "It has one row for each database." },
    database_totals: { part: "current", stays: "It has one row for each database." },
    stale_totals: { part: "current", stays: "It is emptied every minute." },
  },
} satisfies Feature;
