import type { Source } from "../clusters/model.ts";
import {
  formatBytes,
  formatCount,
  formatMarginPoints,
  formatPercent,
  formatShare,
  PAGE_BYTES,
  withMargin,
} from "../platform/format/quantities.ts";
import { formatSpan } from "../platform/format/times.ts";
import type { Figures, ReadPath } from "./model/figures.ts";
import type { HorizonHolder } from "./model/horizon.ts";
import type { CheckMethod } from "./model/integrity.ts";
import type { RecallPoint } from "./model/recall.ts";

const SOURCES: Record<Source, string> = {
  exact: "exact scan",
  sampled: "sampled scan",
  rows: "row sample",
  pgstattuple: "pgstattuple",
  estimate: "estimate",
};

export function formatSource(source: Source | null): string {
  return source === null ? "size only" : SOURCES[source];
}

/** Exact and sampled scans are the same code, so their figures can be compared. */
export function isScanned(source: Source | null): boolean {
  return source === "exact" || source === "sampled";
}

/** What a server offers. The extension chooses between exact and sampled for each index. */
export function formatServerSource(source: Source | null): string {
  return isScanned(source) ? "leafwatch extension" : formatSource(source);
}

export type Coverage = Pick<Figures, "source" | "scannedPages" | "sizeBytes"> &
  Partial<Pick<Figures, "isDensityImplied" | "leafFragmentationPercent">>;

/** Beside a row sample, only pgstattuple measures fragmentation. */
export function formatSources(figures: Coverage): string {
  const isJoined = figures.source === "rows" && (figures.leafFragmentationPercent ?? null) !== null;
  return isJoined ? "row sample and pgstattuple" : formatServerSource(figures.source);
}

/** "≈ 18.2%" where a row sample implies it. */
export function formatDensity(of: Pick<Figures, "leafDensityPercent" | "isDensityImplied"> | null): string {
  return `${of?.isDensityImplied ? "≈ " : ""}${formatPercent(of?.leafDensityPercent ?? null)}`;
}

export function filePages({ sizeBytes }: Pick<Figures, "sizeBytes">): number | null {
  return sizeBytes === null ? null : Math.ceil(sizeBytes / PAGE_BYTES);
}

/** The source, and for a sample how much it read: "sampled, 1,000 of 38,400 pages". */
export function formatCoverage(figures: Coverage): string {
  const { source, scannedPages, sizeBytes } = figures;
  if (source === "rows") return formatSources(figures);
  if (source !== "sampled" || scannedPages === null || sizeBytes === null) return formatSource(source);
  return `sampled, ${formatCount(scannedPages)} of ${formatCount(filePages(figures))} pages`;
}

/** For a table's cell: "exact", or "3% sample". */
export function formatBriefCoverage(figures: Coverage): string {
  const { source, scannedPages } = figures;
  const pages = filePages(figures);
  if (source === "sampled" && scannedPages !== null && pages !== null)
    return `${formatShare(scannedPages, pages)} sample`;
  return source === "exact" ? "exact" : formatSource(source);
}

export const READ_PATH_LABELS: Record<ReadPath, string> = {
  stream: "streaming reads",
  prefetch: "prefetch hints",
  plain: "one block at a time",
};

/** "bucketPages" becomes "Bucket pages". */
export function formatCountName(name: string): string {
  const words = name.replace(/[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`);
  return words.charAt(0).toUpperCase() + words.slice(1);
}

export function sourceNames({ sources }: { sources: Source[] }): string[] {
  return [...new Set(sources.map(formatServerSource))];
}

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

/** The one place that decides whether a prediction may be called bloat. Null without a prediction. */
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

/** Zero where the change is within its margin, and null without a prediction. */
export function clearBloatBytes(figures: Prediction): number | null {
  const effect = rebuildEffect(figures);
  return effect && (effect.kind === "shrinks" ? effect.changeBytes : 0);
}

/** The other sources allow for dead tuples from statistics, and say in their caveat when they cannot. */
export function overlooksDeadTuples({
  source,
  deadRowBytes,
}: Pick<Figures, "source" | "deadRowBytes">): boolean {
  return isScanned(source) && deadRowBytes === null;
}

/** "12.0 MB ± 240 kB, 60% of its 20.0 MB". */
export function formatChangeOfSize({ changeBytes, marginBytes, sizeBytes }: RebuildEffect): string {
  return `${withMargin(changeBytes, marginBytes, formatBytes)}, ${formatShare(changeBytes, sizeBytes)} of its ${formatBytes(sizeBytes)}`;
}

/** Bloat in bytes, or why there is none, in the few words that fit a cell. */
export function formatBloatBytes({ kind, changeBytes }: RebuildEffect): string {
  if (kind === "shrinks") return formatBytes(changeBytes);
  if (kind === "grows") return `grows ${formatBytes(changeBytes)}`;
  return kind === "unclear" ? "within margin" : "none";
}

/** "12.0 MB (60%)", or why there is none. */
export function formatBloat(effect: RebuildEffect): string {
  const bytes = formatBloatBytes(effect);
  return effect.kind === "shrinks"
    ? `${bytes} (${formatShare(effect.changeBytes, effect.sizeBytes)})`
    : bytes;
}

export function describeHolder({ kind, name, detail, since, isActive }: HorizonHolder, at: string): string {
  const age = since ? ` for ${formatSpan(Date.parse(at) - Date.parse(since))}` : "";
  if (kind === "transaction")
    return `The transaction of process ${name}${detail ? ` (${detail})` : ""}, open${age}`;
  if (kind === "prepared-transaction") return `The prepared transaction "${name}", waiting${age}`;
  if (kind === "slot") return `The ${isActive ? "" : "inactive "}replication slot "${name}"`;
  return `Feedback from the standby "${name}"`;
}

/** "93.5% ± 1.6". */
export function formatRecall({
  recallPercent,
  marginPoints,
}: Pick<RecallPoint, "recallPercent" | "marginPoints">): string {
  return `${formatPercent(recallPercent)}${marginPoints > 0 ? ` ${formatMarginPoints(marginPoints)}` : ""}`;
}

/** Of the checks for corruption. */
export const METHOD_NAMES: Record<CheckMethod | "scan", string> = {
  extension: "the leafwatch extension",
  amcheck: "amcheck",
  lookups: "lookups in SQL",
  scan: "a scan that met the page",
};
