import type { Shortfalls } from "@/components/indexes/gains.tsx";
import { type IndexQuery, indexQuery } from "@/server/indexes/model.ts";
import type { Api } from "@/server/main/published.ts";

/** Of one server's cluster. */
export async function countShortfalls(api: Api, serverId: number): Promise<Shortfalls> {
  const count = async (state: IndexQuery["state"]): Promise<number> =>
    (await api.listIndexes(indexQuery.parse({ serverId, state, limit: 1 }))).total;
  const [estimatedCount, unpredictedCount] = await Promise.all([count("estimated"), count("unpredicted")]);
  return { estimatedCount, unpredictedCount };
}
