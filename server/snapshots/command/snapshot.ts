import { setTimeout as sleep } from "node:timers/promises";
import { chooseServer } from "../../fleet/command/servers.ts";
import type { Server } from "../../fleet/model/server.ts";
import { allServers } from "../../fleet/store/servers.ts";
import type { Features } from "../../platform/feature.ts";
import { formatCounted } from "../../platform/format/quantities.ts";
import { Problem } from "../../platform/model/problem.ts";
import type { Queries } from "../../platform/store/store.ts";
import { INTERRUPTED_EXIT_CODE, interruptSignal } from "../../platform/terminal/interrupt.ts";
import { print, printable, showProgress } from "../../platform/terminal/terminal.ts";
import { withStore } from "../../platform/terminal/with-store.ts";
import { doneCount, isActive, type Run, type SnapshotRequest } from "../../runs/model.ts";
import { cancelRuns, getRun } from "../../runs/store/runs.ts";
import { startWorker } from "../../runs/worker.ts";
import { requestSnapshot } from "../api.ts";

const POLL_MS = 200;

function chooseServers(servers: Server[], wanted: string | undefined): Server[] {
  if (servers.length === 0) {
    throw new Problem("not-found", "No server is registered.", {
      fix: "Add one in the dashboard, or measure a database once with `leafwatch scan`.",
    });
  }
  if (wanted === undefined) {
    const unpaused = servers.filter(({ paused }) => !paused);
    if (unpaused.length > 0) return unpaused;
    throw new Problem("conflict", "Every server is paused.", {
      fix: "Name a server to snapshot it anyway.",
    });
  }
  return [chooseServer(servers, wanted)];
}

function describeRun(run: Run): string {
  const { status, measuredCount, skippedCount, unchangedCount, postponedCount, usageOnly, skips, error } =
    run;
  const counts = [
    `${formatCounted(measuredCount, "index", "indexes")} measured, ${skippedCount} skipped`,
    unchangedCount > 0 && `${unchangedCount} unchanged`,
    postponedCount > 0 && `${postponedCount} left to a later run`,
  ];
  const done = usageOnly
    ? "usage only, since another node of its cluster is scanned"
    : counts.filter(Boolean).join(", ");
  const refusals = skips
    .filter(({ kind }) => kind === "database")
    .map(({ examples, reason }) => `Database ${examples.join(", ")}: ${reason}`);
  return [`${status}, ${done}`, [error, ...refusals].filter(Boolean).join(" ")].filter(Boolean).join(". ");
}

interface Requested {
  name: string;
  runId: number;
  /** False for a run that was already under way. Ctrl-C leaves that to go on. */
  isOurs: boolean;
}

async function waitFor(
  db: Queries,
  { name, runId, isOurs }: Requested,
  interrupt: AbortSignal,
): Promise<Run> {
  for (;;) {
    if (interrupt.aborted && isOurs) await cancelRuns(db, { id: runId });
    const run = await getRun(db, runId);
    if (!isActive(run) || (interrupt.aborted && !isOurs)) return run;
    const done = doneCount(run);
    showProgress(
      `${name}: ${run.current ? `${done} of ${run.totalCount}, reading ${run.current.name}` : run.status}`,
    );
    await sleep(POLL_MS);
  }
}

/** Goes through the queue like any other run, so it never overlaps one. Gives the exit code. */
export function snapshot(
  features: Features,
  wanted: string | undefined,
  request: SnapshotRequest,
): Promise<number> {
  const interrupt = interruptSignal();
  return withStore(features, async (call) => {
    const fleet = await allServers(call.store.db);
    const servers = chooseServers(fleet, wanted);
    const queued: Requested[] = [];
    for (const { id, name, activeRuns } of servers) {
      showProgress(`Queued ${queued.length} of ${servers.length} snapshots`);
      const runId = (await requestSnapshot(call, id, request)).id;
      queued.push({ name, runId, isOurs: !activeRuns.some((run) => run.id === runId) });
    }
    const otherIds = fleet.filter((server) => !servers.includes(server)).map(({ id }) => id);
    const worker = startWorker(call, otherIds);
    try {
      let exitCode = 0;
      for (const requested of queued) {
        const run = await waitFor(call.store.db, requested, interrupt);
        print(printable(`${requested.name}: ${describeRun(run)}`));
        if (run.status === "failed" || run.status === "cancelled") exitCode = 1;
      }
      return interrupt.aborted ? INTERRUPTED_EXIT_CODE : exitCode;
    } finally {
      await worker.stop();
    }
  });
}
