import type { Context } from "../api/context.ts";
import { getServer } from "../fleet/store/servers.ts";
import { whyNotProbeable, whyNotTimeable } from "../history/api.ts";
import { getIndex } from "../indexes/store/indexes.ts";
import type { Page } from "../platform/model/paging.ts";
import { Problem } from "../platform/model/problem.ts";
import type { Run, RunQuery, SnapshotRequest } from "./model.ts";
import { cancelRuns, getRun, listRuns, queueRun } from "./store/runs.ts";

const SNAPSHOT = { kind: "snapshot", trigger: "request" } as const;

/** A pause stops schedules only: asking is always allowed. */
export async function requestSnapshot(
  { store }: Context,
  serverId: number,
  request?: SnapshotRequest,
): Promise<Run> {
  await getServer(store.db, serverId);
  return store.db.$transaction((tx) => queueRun(tx, { ...SNAPSHOT, ...request, serverId, indexId: null }));
}

export async function requestIndexSnapshot(
  { store }: Context,
  indexId: number,
  request?: SnapshotRequest,
): Promise<Run> {
  const { serverId, droppedAt } = await getIndex(store.db, indexId);
  if (droppedAt) throw new Problem("conflict", "This index has been dropped.");
  return store.db.$transaction((tx) => queueRun(tx, { ...SNAPSHOT, ...request, serverId, indexId }));
}

export async function requestTiming({ store }: Context, indexId: number): Promise<Run> {
  const index = await getIndex(store.db, indexId);
  const reason = whyNotTimeable(index, await getServer(store.db, index.serverId));
  if (reason) throw new Problem("conflict", reason);
  const { serverId } = index;
  return store.db.$transaction((tx) =>
    queueRun(tx, { serverId, kind: "timing", trigger: "request", indexId }),
  );
}

export async function requestProbe({ store }: Context, indexId: number): Promise<Run> {
  const index = await getIndex(store.db, indexId);
  const reason = whyNotProbeable(index);
  if (reason) throw new Problem("conflict", reason);
  const { serverId } = index;
  return store.db.$transaction((tx) =>
    queueRun(tx, { serverId, kind: "probe", trigger: "request", indexId }),
  );
}

export async function listMatchingRuns({ store }: Context, query: RunQuery): Promise<Page<Run>> {
  if (query.serverId !== undefined) await getServer(store.db, query.serverId);
  return listRuns(store.db, query);
}

export async function cancelRun({ store }: Context, runId: number): Promise<Run> {
  await cancelRuns(store.db, { id: runId });
  return getRun(store.db, runId);
}
