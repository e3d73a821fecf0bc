import type { ReactNode } from "react";
import { rebuildEffect } from "@/server/catalog/format.ts";
import { accessMethodOf } from "@/server/catalog/model/access-methods.ts";
import type { Measurement } from "@/server/catalog/model/figures.ts";
import type { Usage } from "@/server/catalog/model/usage.ts";
import { formatEntriesWritten } from "@/server/indexes/format.ts";
import type { WatchedIndex } from "@/server/indexes/model.ts";
import {
  formatBytes,
  formatCount,
  formatCounted,
  formatShare,
  UNKNOWN,
  withMargin,
} from "@/server/platform/format/quantities.ts";
import { formatSpan } from "@/server/platform/format/times.ts";
import { Stat, Stats } from "../ui/stats.tsx";
import { Age } from "../ui/time.tsx";
import { lastUsed } from "./last-used.tsx";
import { Provenance } from "./provenance.tsx";

function Bloat({ latest }: { latest: Measurement | null }): ReactNode {
  const effect = rebuildEffect(latest);
  const stat = { label: "Bloat", term: "bloat" } as const;
  if (!effect) return <Stat {...stat} value={UNKNOWN} />;
  const { kind, changeBytes, marginBytes, sizeBytes } = effect;
  const margin = marginBytes > 0 ? `± ${formatBytes(marginBytes)}` : null;
  if (kind === "shrinks")
    return (
      <Stat
        {...stat}
        value={formatBytes(changeBytes)}
        margin={margin}
        note={`${formatShare(changeBytes, sizeBytes)} of the index${latest?.source === "estimate" ? ", estimated" : ""}`}
      />
    );
  if (kind === "unclear") return <Stat {...stat} value="unclear" note={`Within the margin of ${margin}`} />;
  const growth = `A rebuild would add ${withMargin(changeBytes, marginBytes, formatBytes)}`;
  return (
    <Stat
      {...stat}
      value="none"
      margin={kind === "unchanged" ? margin : null}
      note={kind === "grows" && growth}
    />
  );
}

function UsageFigures({ usage }: { usage: Usage | null }): ReactNode {
  const scans = { label: "Index scans", term: "index scans" } as const;
  const last = { label: "Last used", term: "last used" } as const;
  if (!usage) {
    return (
      <>
        <Stat {...scans} value={UNKNOWN} note="Not counted" />
        <Stat {...last} value={UNKNOWN} />
      </>
    );
  }
  const { scanCount, observedAt, observedSince } = usage;
  const watched = formatSpan(Date.parse(observedAt) - Date.parse(observedSince));
  return (
    <>
      <Stat
        {...scans}
        value={
          scanCount < 1e7
            ? formatCount(scanCount)
            : scanCount.toLocaleString("en-US", { notation: "compact" })
        }
        note={
          <>
            {usage.entriesWritten !== null && (
              <span className="block">Entries written: {formatEntriesWritten(usage)}</span>
            )}
            Counted <Age at={observedAt} />
          </>
        }
      />
      <Stat {...last} value={lastUsed({ usage })} note={`Watched for ${watched}`} />
    </>
  );
}

function Source({ index }: { index: WatchedIndex }): ReactNode {
  const { latest, partitionCount, unchangedAt } = index;
  if (!latest) return "Not measured yet.";
  return (
    <>
      <Provenance of={latest} />
      {partitionCount !== null && ` Rolled up from ${formatCounted(partitionCount, "partition")}.`}
      {latest.source === "estimate" &&
        accessMethodOf(index).hasLeaves &&
        " Leaf density and fragmentation are unknown."}
      {latest.isDensityImplied && " Leaf density is implied by the live rows, and fragmentation is unknown."}
      {unchangedAt && !index.skipReason && !index.postponed && !index.droppedAt && (
        <span className="block">
          Not read again <Age at={unchangedAt} />: its table had no writes and no VACUUM.
        </span>
      )}
    </>
  );
}

/** `action` goes beside the source, since it is how to get a better one. */
export function KeyFigures({ index, action }: { index: WatchedIndex; action: ReactNode }): ReactNode {
  const { latest } = index;
  const rebuiltBytes = latest?.rebuiltBytes ?? null;
  return (
    <Stats caveat={latest?.caveat} footer={<Source index={index} />} action={action}>
      <Stat
        label="Size"
        value={formatBytes(latest?.sizeBytes ?? null)}
        note={rebuiltBytes !== null && `${formatBytes(rebuiltBytes)} after rebuild`}
      />
      {accessMethodOf(index).isPredicted ? (
        <Bloat latest={latest} />
      ) : (
        <Stat
          label="Bloat"
          term="bloat"
          value={UNKNOWN}
          note={`Not predicted for ${accessMethodOf(index).label}`}
        />
      )}
      <UsageFigures usage={index.usage} />
    </Stats>
  );
}
