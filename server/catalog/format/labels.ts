import type { Source } from "../../clusters/model.ts";
import { formatCount, formatShare, PAGE_BYTES } from "../../platform/format/quantities.ts";
import type { Figures, ReadPath } from "../model/figures.ts";

const SOURCES: Record<Source, string> = {
  exact: "exact scan",
  sampled: "sampled scan",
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

export type Coverage = Pick<Figures, "source" | "scannedPages" | "sizeBytes">;

export function filePages({ sizeBytes }: Pick<Figures, "sizeBytes">): number | null {
  return sizeBytes === null ? null : Math.ceil(sizeBytes / PAGE_BYTES);
}

/** The source, and for a sample how much it read: "sampled, 1,000 of 38,400 pages". */
export function formatCoverage(figures: Coverage): string {
  const { source, scannedPages, sizeBytes } = figures;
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
  stream: "read stream",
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
