import { PRODUCT_GAPS } from "../findings/format/verdict.ts";
import { sumFindingCounts } from "../findings/model/finding.ts";
import { blindSpotsFirst, type Gap, statusOf, type Verdict } from "../findings/model/verdict.ts";
import { ownNode, type Server } from "./model/server.ts";

/** The clusters' verdicts as one. Each gap names its server. */
export function fleetVerdict(servers: Server[]): Verdict {
  const clusters = new Map<number, Server>();
  for (const server of servers)
    if (!clusters.has(server.cluster.id) || ownNode(server)?.isScanned)
      clusters.set(server.cluster.id, server);
  const counts = sumFindingCounts([...clusters.values()].map(({ findingCounts }) => findingCounts));
  let waitingCount = 0;
  const notChecked: Gap[] = [...PRODUCT_GAPS];
  for (const { id, name, verdict } of clusters.values()) {
    waitingCount += verdict.waitingCount;
    for (const gap of verdict.notChecked.filter(({ scope }) => scope !== "product")) {
      const subject = gap.scope === "server" ? gap.subject : `${name}: ${gap.subject}`;
      notChecked.push({ ...gap, subject, serverId: gap.serverId ?? id });
    }
  }
  return { status: statusOf(counts, notChecked), waitingCount, notChecked: blindSpotsFirst(notChecked) };
}
