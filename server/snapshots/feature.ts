import { FOLLOWS_INDEX } from "../platform/store/retention-rules.ts";
import type { RunFeature } from "../runs/execute-run.ts";
import { snapshotEndpoints } from "./api.ts";
import { snapshotCommands } from "./command/commands.ts";
import { concludeSnapshot } from "./recording/conclude-snapshot.ts";
import { snapshotTaken } from "./recording/events.ts";
import { storingSink } from "./recording/storing-sink.ts";
import { takeSnapshot } from "./snapshot.ts";

export const snapshots = {
  title: "Runs",
  endpoints: snapshotEndpoints,
  commands: snapshotCommands,
  runKinds: {
    snapshot: {
      async work(task) {
        const { source, spending, claim, target, signal } = task;
        await takeSnapshot(
          source,
          { ...spending, exact: claim.exact, checksDeadRows: target.checksDeadRows },
          storingSink(task),
          signal,
        );
        if (claim.indexId === null) await snapshotTaken.emit(task.services, task);
      },
      conclude: concludeSnapshot,
    },
  },
  retention: {
    index_states: { part: "current", stays: FOLLOWS_INDEX },
    unfinished_scans: { part: "current", stays: FOLLOWS_INDEX },
  },
} satisfies RunFeature;
