import type { HeldBack } from "@/components/findings/finding-badges.tsx";
import { type FindingState, findingQuery } from "@/server/findings/model.ts";
import type { Api } from "@/server/main/published.ts";

/** Of one server's cluster, or of the whole fleet, in one database or in all. */
export async function countHeldBack(api: Api, serverId?: number, database?: string): Promise<HeldBack> {
  const count = async (state: FindingState): Promise<number> =>
    (await api.listFindings(findingQuery.parse({ serverId, database, state, limit: 1 }))).total;
  const [waiting, snoozed, dismissed] = await Promise.all([
    count("waiting"),
    count("snoozed"),
    count("dismissed"),
  ]);
  return { waiting, snoozed, dismissed };
}
