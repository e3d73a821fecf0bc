import type { ReactNode } from "react";
import { TextLink } from "@/components/ui/link.tsx";
import { Stat } from "@/components/ui/stats.tsx";
import { formatChangeOfSize, overlooksDeadTuples, rebuildEffect } from "@/server/catalog/format.ts";
import type { FleetTotals } from "@/server/fleet/model/server.ts";
import type { Droppable, WatchedIndex } from "@/server/indexes/model.ts";
import {
  formatBytes,
  formatCounted,
  formatShare,
  withUnbrokenSizes,
} from "@/server/platform/format/quantities.ts";

interface ReclaimableStatsProps
  extends Pick<FleetTotals, "reclaimableBytes" | "sizeBytes" | "unpredictedCount"> {
  droppable: Droppable;
}

/** Two totals, so that one of them holds what a verdict names, whether its fix is a rebuild or a drop. */
export function ReclaimableStats(props: ReclaimableStatsProps): ReactNode {
  const { reclaimableBytes, sizeBytes, unpredictedCount, droppable } = props;
  const share =
    reclaimableBytes && sizeBytes ? `, ${formatShare(reclaimableBytes, sizeBytes)} of the index size` : "";
  return (
    <>
      <Stat
        label="Reclaimable by rebuilding"
        term="bloat"
        value={formatBytes(reclaimableBytes)}
        note={`Bloat of B-trees only${share}.${unpredictedCount > 0 ? ` Unknown for ${formatCounted(unpredictedCount, "index", "indexes")}.` : ""}`}
      />
      {droppable.count > 0 && (
        <Stat
          label="Reclaimable by dropping"
          value={formatBytes(droppable.sizeBytes)}
          note={`The size of ${formatCounted(droppable.count, "index", "indexes")} that findings advise dropping.${droppable.bloatBytes > 0 ? withUnbrokenSizes(` ${formatBytes(droppable.bloatBytes)} of this also counts as bloat.`) : ""}`}
        />
      )}
    </>
  );
}

export function isBloated({ latest }: WatchedIndex): boolean {
  return rebuildEffect(latest)?.kind === "shrinks";
}

function describeNoBloat(ranked: WatchedIndex[]): string {
  if (ranked.some(({ reclaimableBytes }) => reclaimableBytes))
    return "No bloat is larger than its margin of error.";
  const predicted = ranked.flatMap(({ latest }) => (latest && rebuildEffect(latest) ? latest : []));
  if (predicted.some(({ source }) => source === "estimate")) return "The estimates show no bloat.";
  return `No measured B-tree is bloated${predicted.some(overlooksDeadTuples) ? ", not counting dead tuples" : ""}.`;
}

/** `ranked` is the head of the indexes, sorted by bloat. */
export function MostBloat({
  ranked,
  withServer,
}: {
  ranked: WatchedIndex[];
  withServer?: boolean;
}): ReactNode {
  const index = ranked.find(isBloated);
  const effect = rebuildEffect(index?.latest ?? null);
  if (!index || !effect) return describeNoBloat(ranked);
  return (
    <>
      <TextLink href={`/indexes/${index.id}`}>{index.name}</TextLink>
      {withServer && ` on ${index.serverName}`} has the most bloat
      {index.latest?.source === "estimate" && ", by estimate"}:{" "}
      {withUnbrokenSizes(formatChangeOfSize(effect))}. {index.latest?.caveat}
    </>
  );
}
