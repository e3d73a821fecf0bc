import type { ReactNode } from "react";
import type { FleetTotals } from "@/server/fleet/model/server.ts";
import { formatBytes, formatCounted, formatShare } from "@/server/platform/format/quantities.ts";
import { Stat } from "../ui/stats.tsx";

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
      term="rebuild gain"
      value={formatBytes(reclaimableBytes)}
      note={notes.filter(Boolean).join(" · ")}
    />
  );
}
