import { everyItem } from "@/app/backend.ts";
import { countShortfalls } from "@/app/shortfalls.ts";
import type { Silence } from "@/components/findings/silence-note.tsx";
import { blindSpots } from "@/server/format/blind-spots.ts";
import type { Api } from "@/server/model/api.ts";
import { isRefused } from "@/server/model/database.ts";
import { type FindingState, findingQuery } from "@/server/model/finding.ts";
import type { Server } from "@/server/model/server.ts";
import { indexQuery } from "@/server/model/watched-index.ts";

/** Of one server's cluster, or of the whole fleet. */
export async function readSilence(api: Api, fleet: Server[], chosen?: Server): Promise<Silence> {
  const serverId = chosen?.id;
  const servers = fleet.filter(({ cluster }) => !chosen || cluster.id === chosen.cluster.id);
  const oneOfEachCluster = [...new Map(servers.map(({ id, cluster }) => [cluster.id, id])).values()];
  const count = async (state: FindingState): Promise<number> =>
    (await api.listFindings(findingQuery.parse({ serverId, state, limit: 1 }))).total;
  const [shortfalls, skipped, databases, snoozedCount, dismissedCount] = await Promise.all([
    countShortfalls(api, serverId),
    api.listIndexes(indexQuery.parse({ serverId, state: "skipped" })),
    Promise.all(oneOfEachCluster.map((id) => everyItem((query) => api.listDatabases(id, query)))),
    count("snoozed"),
    count("dismissed"),
  ]);
  const refusedDatabaseCount = databases.flat().filter(isRefused).length;
  // An invalid index is skipped too, but needs no scan to be judged.
  const skippedCount = skipped.total - skipped.items.filter(({ isValid }) => !isValid).length;
  const unjudged = { ...shortfalls, refusedDatabaseCount, skippedCount };
  return { blindSpots: blindSpots(servers, unjudged, Date.now()), snoozedCount, dismissedCount };
}
