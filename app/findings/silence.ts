import { countShortfalls } from "@/app/shortfalls.ts";
import type { Silence } from "@/components/findings/silence-note.tsx";
import { blindSpots } from "@/server/format/blind-spots.ts";
import type { Api } from "@/server/model/api.ts";
import { type FindingState, findingQuery } from "@/server/model/finding.ts";
import type { Server } from "@/server/model/server.ts";
import { indexQuery } from "@/server/model/watched-index.ts";

/** Of one server's cluster, or of the whole fleet. */
export async function readSilence(api: Api, fleet: Server[], chosen?: Server): Promise<Silence> {
  const serverId = chosen?.id;
  const servers = fleet.filter(({ cluster }) => !chosen || cluster.id === chosen.cluster.id);
  const count = async (state: FindingState): Promise<number> =>
    (await api.listFindings(findingQuery.parse({ serverId, state, limit: 1 }))).total;
  const [shortfalls, skipped, snoozedCount, dismissedCount] = await Promise.all([
    countShortfalls(api, serverId),
    api.listIndexes(indexQuery.parse({ serverId, state: "skipped" })),
    count("snoozed"),
    count("dismissed"),
  ]);
  const byCluster = new Map(servers.map((server) => [server.cluster.id, server.refusedDatabaseCount]));
  const refusedDatabaseCount = [...byCluster.values()].reduce((sum, count) => sum + count, 0);
  // An invalid index is skipped too, but needs no scan to be judged.
  const skippedCount = skipped.total - skipped.items.filter(({ isValid }) => !isValid).length;
  const unjudged = { ...shortfalls, refusedDatabaseCount, skippedCount };
  return { blindSpots: blindSpots(servers, unjudged, Date.now()), snoozedCount, dismissedCount };
}
