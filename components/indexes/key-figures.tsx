import type { ReactNode } from "react";
import { formatGain, rebuildEffect } from "@/server/catalog/format.ts";
import { accessMethodOf } from "@/server/catalog/model/access-methods.ts";
import type { Measurement } from "@/server/catalog/model/figures.ts";
import { isEmptyIndex } from "@/server/indexes/format.ts";
import type { WatchedIndex } from "@/server/indexes/model.ts";
import {
  formatBytes,
  formatCount,
  formatCounted,
  formatMarginPoints,
  formatPercent,
  formatShare,
  UNKNOWN,
  withMargin,
} from "@/server/platform/format/quantities.ts";
import { Stat, Stats } from "../ui/stats.tsx";
import { Provenance } from "./provenance.tsx";

interface FiguresProps {
  index: WatchedIndex;
  latest: Measurement;
}

export function marginOf(points: number | null | undefined): string | null {
  return points ? formatMarginPoints(points) : null;
}

function Gain({ latest }: { latest: Measurement }): ReactNode {
  const effect = rebuildEffect(latest);
  const stat = { label: "Rebuild gain", term: "bloat" } as const;
  if (!effect) return <Stat {...stat} value={UNKNOWN} />;
  const { kind, changeBytes, marginBytes, sizeBytes } = effect;
  const margin = marginBytes > 0 ? `± ${formatBytes(marginBytes)}` : null;
  if (kind === "shrinks")
    return (
      <Stat
        {...stat}
        value={formatGain(effect)}
        margin={margin}
        note={`${formatShare(changeBytes, sizeBytes)} of its size${latest.source === "estimate" ? ", by estimate" : ""}`}
      />
    );
  if (kind === "unclear") return <Stat {...stat} value="unclear" note={`Within the margin of ${margin}`} />;
  const growth = `It would grow by ${withMargin(changeBytes, marginBytes, formatBytes)}`;
  return (
    <Stat
      {...stat}
      value="none"
      margin={kind === "unchanged" ? margin : null}
      note={kind === "grows" && growth}
    />
  );
}

function LeafFigures({ index: { fillFactorPercent }, latest }: FiguresProps): ReactNode {
  const unread = latest.source === "estimate" && "An estimate reads no pages";
  const leafFigure = (percent: number | null): string =>
    isEmptyIndex(latest) ? "empty" : formatPercent(percent);
  return (
    <>
      <Gain latest={latest} />
      <Stat
        label="Size"
        value={formatBytes(latest.sizeBytes)}
        note={latest.rebuiltBytes !== null && `${formatBytes(latest.rebuiltBytes)} after a rebuild`}
      />
      <Stat
        label="Leaf density"
        term="density"
        value={leafFigure(latest.leafDensityPercent)}
        margin={marginOf(latest.densityMarginPoints)}
        note={unread || (fillFactorPercent !== null && `Fill factor ${fillFactorPercent}%`)}
      />
      <Stat
        label="Fragmentation"
        term="fragmentation"
        value={leafFigure(latest.leafFragmentationPercent)}
        margin={marginOf(latest.fragmentationMarginPoints)}
        note={
          unread ||
          (latest.sequentialPercent !== null &&
            `${formatPercent(latest.sequentialPercent)} of links are sequential`)
        }
      />
    </>
  );
}

function OtherFigures({ latest }: FiguresProps): ReactNode {
  const { pendingPages, pendingTuples } = latest.counts ?? {};
  return (
    <>
      <Stat label="Size" value={formatBytes(latest.sizeBytes)} />
      {latest.freePercent !== null && (
        <Stat
          label="Free space"
          term="free space"
          value={formatPercent(latest.freePercent)}
          margin={marginOf(latest.freeMarginPoints)}
        />
      )}
      {pendingPages !== undefined && (
        <>
          <Stat label="Pending pages" term="pending list" value={formatCount(pendingPages)} />
          <Stat label="Pending tuples" value={formatCount(pendingTuples ?? null)} />
        </>
      )}
    </>
  );
}

/** `action` goes beside the source, since it is how to get a better one. */
export function KeyFigures({ action, ...props }: FiguresProps & { action: ReactNode }): ReactNode {
  const { index, latest } = props;
  const footer = (
    <>
      <Provenance of={latest} />
      {index.partitionCount !== null &&
        ` Rolled up from ${formatCounted(index.partitionCount, "partition")}.`}
    </>
  );
  return (
    <Stats caveat={latest.caveat} footer={footer} action={action}>
      {accessMethodOf(index).hasLeaves ? <LeafFigures {...props} /> : <OtherFigures {...props} />}
    </Stats>
  );
}
