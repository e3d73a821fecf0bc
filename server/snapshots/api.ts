import { clusterIdOf } from "../clusters/store/servers.ts";
import { getIndex } from "../indexes/store/indexes.ts";
import type { Call } from "../platform/feature.ts";
import { forOperator } from "../platform/http/endpoint.ts";
import { Problem } from "../platform/model/problem.ts";
import { type Run, type SnapshotRequest, snapshotRequestInput } from "../runs/model.ts";
import { queueRun } from "../runs/store/runs.ts";

const SNAPSHOT = { kind: "snapshot", trigger: "request" } as const;

/** Pausing a server stops only its schedule, so this works on a paused one too. */
export async function requestSnapshot(
  { store }: Call,
  serverId: number,
  request?: SnapshotRequest,
): Promise<Run> {
  await clusterIdOf(store.db, serverId);
  return store.db.$transaction((tx) => queueRun(tx, { ...SNAPSHOT, ...request, serverId, indexId: null }));
}

async function requestIndexSnapshot(
  { store }: Call,
  indexId: number,
  request?: SnapshotRequest,
): Promise<Run> {
  const { serverId, droppedAt } = await getIndex(store.db, indexId);
  if (droppedAt) throw new Problem("conflict", "This index has been dropped.");
  return store.db.$transaction((tx) => queueRun(tx, { ...SNAPSHOT, ...request, serverId, indexId }));
}

const QUEUED = { status: 202, body: snapshotRequestInput, isBodyOptional: true } as const;

export const snapshotEndpoints = {
  requestSnapshot: forOperator(
    "POST /servers/{id}/snapshots",
    "Queue a snapshot, or return an equivalent one that is already queued or running",
    requestSnapshot,
    QUEUED,
  ),
  requestIndexSnapshot: forOperator(
    "POST /indexes/{id}/snapshots",
    "Queue a snapshot of one index",
    requestIndexSnapshot,
    QUEUED,
  ),
};
