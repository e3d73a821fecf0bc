import type { ReactNode } from "react";
import { TextLink } from "@/components/ui/link.tsx";
import { Stat } from "@/components/ui/stats.tsx";
import { formatChangeOfSize, overlooksDeadTuples, rebuildEffect } from "@/server/catalog/format.ts";
import type { WatchedIndex } from "@/server/indexes/model.ts";
import { formatBytes, withUnbrokenSizes } from "@/server/platform/format/quantities.ts";
import { describeReclaimable, type Reclaimable } from "@/server/tables/format.ts";

export function ReclaimableStat(total: Reclaimable): ReactNode {
  return (
    <Stat
      label="Reclaimable"
      term="reclaimable"
      value={formatBytes(total.totalReclaimableBytes)}
      note={describeReclaimable(total)}
      isWide
    />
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
  return `No measured index is bloated${predicted.some(overlooksDeadTuples) ? ", not counting dead tuples" : ""}.`;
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
