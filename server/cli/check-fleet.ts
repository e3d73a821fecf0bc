import { formatCounted } from "../format/quantities.ts";
import type { Api } from "../model/api.ts";
import type { Server } from "../model/server.ts";
import { inForce } from "../model/thresholds.ts";
import { indexQuery } from "../model/watched-index.ts";
import type { Judgement } from "./check.ts";
import { showProgress } from "./terminal.ts";
import { allServers, EVERYTHING, withApi } from "./with-api.ts";

/** A schedule moves on as soon as any worker is alive. */
const OVERDUE_MS = 10 * 60_000;

async function whyUnknown(api: Api, server: Server): Promise<string[]> {
  const { id, lastRun, nextSnapshotAt } = server;
  if (!lastRun) return ["It has not been measured yet."];
  if (lastRun.status === "failed") return [lastRun.error ?? "Its last snapshot failed."];
  if (nextSnapshotAt && Date.now() - Date.parse(nextSnapshotAt) > OVERDUE_MS)
    return ["Its snapshot is overdue. Start `leafwatch serve` or a worker."];
  if (lastRun.usageOnly) return [];
  const failed = lastRun.skips.filter(({ kind }) => kind === "error");
  const [largest] = (
    await api.listIndexes(indexQuery.parse({ serverId: id, state: "unpredicted", sort: "size", limit: 1 }))
  ).items;
  const mayHideBloat =
    (largest?.latest?.sizeBytes ?? 0) > inForce(await api.getServerThresholds(id)).bloatBytes;
  return [
    ...failed.map(
      ({ count, reason }) => `${formatCounted(count, "index was", "indexes were")} not measured. ${reason}`,
    ),
    ...(largest && mayHideBloat
      ? [
          `The rebuilt size of ${largest.schema}.${largest.name} is unknown. ${largest.latest?.caveat ?? ""}`.trim(),
        ]
      : []),
  ];
}

/** From the store alone. A paused server's findings still count, but not the age of its figures. */
export function judgeFleet(): Promise<Judgement> {
  return withApi(async (api) => {
    const servers = await allServers(api);
    if (servers.length === 0)
      return { findings: [], unknowns: ["No server is registered. Add one, or give a connection."] };
    const unknowns: string[] = [];
    const watched = servers.filter(({ paused, lastRun }) => !paused || !lastRun);
    for (const [doneCount, server] of watched.entries()) {
      showProgress(`${doneCount} of ${watched.length} servers, judging ${server.name}`);
      unknowns.push(...(await whyUnknown(api, server)).map((why) => `${server.name}: ${why}`));
    }
    return { findings: (await api.listFindings({ ...EVERYTHING, state: "open" })).items, unknowns };
  });
}
