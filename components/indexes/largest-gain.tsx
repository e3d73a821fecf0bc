import type { ReactNode } from "react";
import { formatChangeOfSize, overlooksDeadRows, rebuildEffect } from "@/server/catalog/format/rebuild.ts";
import type { WatchedIndex } from "@/server/indexes/model.ts";
import { withUnbrokenSizes } from "@/server/platform/format/quantities.ts";
import { Link } from "../ui/link.tsx";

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
      Rebuilding{" "}
      <Link className="link" href={`/indexes/${index.id}`}>
        {index.name}
      </Link>
      {withServer && ` on ${index.serverName}`} would give back the most
      {index.latest?.source === "estimate" && ", by estimate"}:{" "}
      {withUnbrokenSizes(formatChangeOfSize(effect))}.
    </>
  );
}
