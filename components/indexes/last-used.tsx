import type { ReactNode } from "react";
import { Age } from "@/components/ui/time.tsx";
import type { WatchedIndex } from "@/server/indexes/model.ts";
import { UNKNOWN } from "@/server/platform/format/quantities.ts";
import { formatSpan } from "@/server/platform/format/times.ts";

/** It never says "never": the counters show only that no scan came while Leafwatch was watching. */
export function lastUsed({ usage }: Pick<WatchedIndex, "usage">): ReactNode {
  if (!usage) return UNKNOWN;
  if (usage.lastUsedAt) return <Age at={usage.lastUsedAt} />;
  if (usage.scanCount > 0)
    return (
      <span className="text-muted" title="Its scans were counted before Leafwatch first read them">
        over <Age at={usage.observedSince} />
      </span>
    );
  const watchedMs = Date.parse(usage.observedAt) - Date.parse(usage.observedSince);
  return (
    <span className="text-muted">{watchedMs < 60_000 ? "not seen" : `not in ${formatSpan(watchedMs)}`}</span>
  );
}
