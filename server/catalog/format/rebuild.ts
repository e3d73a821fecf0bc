import { formatBytes, formatShare, withMargin } from "../../platform/format/quantities.ts";
import type { Figures } from "../model/figures.ts";
import { isScanned } from "./labels.ts";

export interface RebuildEffect {
  /** `unclear`: the change lies inside its margin, so not even its direction is known. */
  kind: "shrinks" | "grows" | "unchanged" | "unclear";
  /** Never negative. */
  changeBytes: number;
  marginBytes: number;
  sizeBytes: number;
  rebuiltBytes: number;
}

type Prediction = Pick<Figures, "sizeBytes" | "rebuiltBytes" | "rebuiltMarginBytes">;

/** The one place that decides whether a prediction may be called a gain. Null without a prediction. */
export function rebuildEffect(figures: Prediction | null): RebuildEffect | null {
  if (!figures || figures.sizeBytes === null || figures.rebuiltBytes === null) return null;
  const { sizeBytes, rebuiltBytes } = figures;
  const marginBytes = figures.rebuiltMarginBytes ?? 0;
  const changeBytes = Math.abs(sizeBytes - rebuiltBytes);
  const amounts = { changeBytes, marginBytes, sizeBytes, rebuiltBytes };
  if (changeBytes === 0) return { kind: "unchanged", ...amounts };
  if (changeBytes <= marginBytes) return { kind: "unclear", ...amounts };
  return { kind: rebuiltBytes < sizeBytes ? "shrinks" : "grows", ...amounts };
}

/** The other sources allow for dead rows from statistics, and say in their caveat when they cannot. */
export function overlooksDeadRows({
  source,
  deadRowBytes,
}: Pick<Figures, "source" | "deadRowBytes">): boolean {
  return isScanned(source) && deadRowBytes === null;
}

/** "12.0 MB ± 240 kB". */
function formatChange({ changeBytes, marginBytes }: RebuildEffect): string {
  return withMargin(changeBytes, marginBytes, formatBytes);
}

/** "12.0 MB ± 240 kB, 60% of its 20.0 MB". */
export function formatChangeOfSize(effect: RebuildEffect): string {
  const { changeBytes, sizeBytes } = effect;
  return `${formatChange(effect)}, ${formatShare(changeBytes, sizeBytes)} of its ${formatBytes(sizeBytes)}`;
}

/** What a rebuild gives back, in the few words that fit a cell. */
export function formatGain({ kind, changeBytes }: RebuildEffect): string {
  if (kind === "shrinks") return formatBytes(changeBytes);
  if (kind === "grows") return `grows ${formatBytes(changeBytes)}`;
  return kind === "unclear" ? "within margin" : "none";
}
