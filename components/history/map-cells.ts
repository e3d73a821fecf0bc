import type { MeasuredLayout } from "@/server/catalog/model/figures.ts";
import { formatCount, formatCounted, formatPercent } from "@/server/platform/format/quantities.ts";

export interface MapCell {
  firstBlock: number;
  lastBlock: number;
  /** `unread` cells say nothing about their pages. */
  kind: "read" | "unread" | "metapage";
  leafPages: number;
  internalPages: number;
  freePages: number;
  leafDensityPercent: number | null;
}

/** `filePages` trims the last cell, which may reach past the end of the file. */
export function mapCells({ pageMap }: Pick<MeasuredLayout, "pageMap">, filePages: number | null): MapCell[] {
  return pageMap.leafPages.map((leafPages, position) => {
    const firstBlock = position * pageMap.cellPages;
    const endBlock = Math.min(firstBlock + pageMap.cellPages, filePages ?? Number.POSITIVE_INFINITY);
    const lastBlock = Math.max(firstBlock, endBlock - 1);
    const internalPages = pageMap.internalPages[position] ?? 0;
    const freePages = pageMap.freePages[position] ?? 0;
    const emptyKind = lastBlock === 0 ? "metapage" : "unread";
    return {
      firstBlock,
      lastBlock,
      kind: leafPages + internalPages + freePages > 0 ? "read" : emptyKind,
      leafPages,
      internalPages,
      freePages,
      leafDensityPercent: pageMap.leafDensityPercents[position] ?? null,
    };
  });
}

export function describeBlocks({ firstBlock, lastBlock }: MapCell): string {
  return firstBlock === lastBlock
    ? `Block ${formatCount(firstBlock)}`
    : `Blocks ${formatCount(firstBlock)} to ${formatCount(lastBlock)}`;
}

export function describeContents(cell: MapCell): string {
  if (cell.kind === "metapage") return "the metapage";
  if (cell.kind === "unread") return "the scan read none of these pages";
  const { leafPages, internalPages, freePages, firstBlock, lastBlock } = cell;
  const found = [
    leafPages > 0 &&
      `${formatCounted(leafPages, "leaf page")}, ${formatPercent(cell.leafDensityPercent)} full`,
    internalPages > 0 && formatCounted(internalPages, "internal page"),
    freePages > 0 && formatCounted(freePages, "free page"),
  ]
    .filter(Boolean)
    .join(" · ");
  const readPages = leafPages + internalPages + freePages;
  // Block 0 is the metapage, which no count includes.
  const pages = lastBlock - Math.max(firstBlock, 1) + 1;
  return readPages < pages
    ? `${found} (${formatCount(readPages)} of ${formatCount(pages)} pages read)`
    : found;
}
