import type { ReactNode } from "react";
import { TextLink } from "@/components/ui/link.tsx";
import { Stat } from "@/components/ui/stats.tsx";
import { formatChangeOfSize, overlooksDeadRows, rebuildEffect } from "@/server/catalog/format.ts";
import type { FleetTotals } from "@/server/fleet/model/server.ts";
import type { WatchedIndex } from "@/server/indexes/model.ts";
import {
  formatBytes,
  formatCounted,
  formatShare,
  withUnbrokenSizes,
} from "@/server/platform/format/quantities.ts";

/** How many of the indexes behind a total fall short of a scan. */
export interface Shortfalls {
  estimatedCount: number;
  unpredictedCount: number;
}

type TotalGainProps = Pick<FleetTotals, "reclaimableBytes" | "sizeBytes"> & Shortfalls;

export function TotalGain({ reclaimableBytes, sizeBytes, unpredictedCount }: TotalGainProps): ReactNode {
  const notes = [
    reclaimableBytes && sizeBytes && `${formatShare(reclaimableBytes, sizeBytes)} of the total size`,
    unpredictedCount > 0 && `${formatCounted(unpredictedCount, "index has", "indexes have")} no prediction`,
  ];
  return (
    <Stat
      label="Rebuilds give back"
      term="bloat"
      value={formatBytes(reclaimableBytes)}
      note={notes.filter(Boolean).join(" · ")}
    />
  );
}

export function gainsClearly({ latest }: WatchedIndex): boolean {
  return rebuildEffect(latest)?.kind === "shrinks";
}

function describeNoGain(ranked: WatchedIndex[]): string {
  if (ranked.some(({ reclaimableBytes }) => reclaimableBytes))
    return "No rebuild shows a clear gain: the largest lie within their margins.";
  const predicted = ranked.flatMap(({ latest }) => (latest && rebuildEffect(latest) ? latest : []));
  if (predicted.some(({ source }) => source === "estimate"))
    return "No rebuild shows a gain, as far as estimates can tell.";
  return `${predicted.some(overlooksDeadRows) ? "Not counting dead rows, no" : "No"} measured B-tree would shrink if it were rebuilt.`;
}

/** `ranked` is the head of the indexes, sorted by what a rebuild gives back. */
export function LargestGain({
  ranked,
  withServer,
}: {
  ranked: WatchedIndex[];
  withServer?: boolean;
}): ReactNode {
  const index = ranked.find(gainsClearly);
  const effect = rebuildEffect(index?.latest ?? null);
  if (!index || !effect) return describeNoGain(ranked);
  return (
    <>
      Rebuilding <TextLink href={`/indexes/${index.id}`}>{index.name}</TextLink>
      {withServer && ` on ${index.serverName}`} would give back the most
      {index.latest?.source === "estimate" && ", by estimate"}:{" "}
      {withUnbrokenSizes(formatChangeOfSize(effect))}.
    </>
  );
}
