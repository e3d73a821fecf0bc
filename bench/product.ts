import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { newServerInput } from "../server/clusters/model.ts";
import { type Api, ENDPOINTS, FEATURES } from "../server/features.ts";
import type { Connection } from "../server/platform/connections/model.ts";
import { apiOf } from "../server/platform/http/endpoint.ts";
import { createScratchFolder } from "../server/platform/local-postgres/scratch-folder.ts";
import { LOCAL_ADMIN } from "../server/platform/model/access.ts";
import { type OpenServices, openServices } from "../server/platform/services.ts";
import {
  isActive,
  type Run,
  type RunKind,
  type SnapshotRequest,
  snapshotRequestInput,
} from "../server/runs/model.ts";
import { queueRun } from "../server/runs/store/runs.ts";
import { startWorker } from "../server/runs/worker.ts";
import type { BenchOptions } from "./benchmark.ts";

/** The real backend in this process, with a private store of its own. */
export interface Product {
  api: Api;
  context: OpenServices;
  /** With default settings, but paused: the benchmark decides when snapshots happen. */
  add(connection: Connection, name?: string): Promise<number>;
  snapshot(serverId: number, request?: SnapshotRequest): Promise<Run & { durationMs: number }>;
  /** Runs it now, as its schedule would. */
  scheduled(serverId: number, kind: RunKind, force?: boolean): Promise<Run>;
}

async function finish(api: Api, runId: number): Promise<Run & { durationMs: number }> {
  for (;;) {
    await sleep(100);
    const run = await api.getRun(runId);
    if (isActive(run)) continue;
    if (run.status !== "succeeded") throw new Error(`A run ended as ${run.status}. ${run.error ?? ""}`);
    return { ...run, durationMs: Date.parse(run.finishedAt ?? "") - Date.parse(run.startedAt ?? "") };
  }
}

export async function withProductIn<Result>(
  dataDir: string,
  onProgress: BenchOptions["onProgress"],
  work: (product: Product) => Promise<Result>,
): Promise<Result> {
  const context = await openServices(FEATURES, { dataDir, databaseUrl: null, secretKey: null }, onProgress);
  context.log.level = "warn";
  const api = apiOf(ENDPOINTS, { ...context, actor: LOCAL_ADMIN });
  const worker = startWorker(context);
  try {
    return await work({
      api,
      context,
      async add(connection, name = connection.database) {
        const server = {
          name,
          connection,
          paused: true,
          databases: { include: [connection.database] },
        };
        return (await api.addServer(newServerInput.parse(server))).id;
      },
      async scheduled(serverId, kind, force = false) {
        const request = { serverId, kind, force, trigger: "schedule", indexId: null } as const;
        return finish(api, (await context.store.db.$transaction((tx) => queueRun(tx, request))).id);
      },
      snapshot: async (serverId, request) =>
        finish(api, (await api.requestSnapshot(serverId, snapshotRequestInput.parse(request ?? {}))).id),
    });
  } finally {
    await worker.stop();
    await context.close();
  }
}

export async function withProduct<Result>(
  { parentDir, onProgress }: BenchOptions,
  work: (product: Product) => Promise<Result>,
): Promise<Result> {
  const folder = await createScratchFolder(parentDir);
  return withProductIn(join(folder.path, "data"), onProgress, work).finally(folder.remove);
}
