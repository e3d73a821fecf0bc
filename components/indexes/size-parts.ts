import type { Figures } from "@/server/catalog/model/figures.ts";
import { formatBytes, formatPercent } from "@/server/platform/format/quantities.ts";

export interface SizePart {
  name: "needed" | "dead" | "sparse" | "free";
  label: string;
  /** Null if it was not checked. */
  bytes: number | null;
  /** Its part of today's file. These are never negative, and add up to the size. */
  drawnBytes: number;
  note: string;
}

function sparseNote(sparseBytes: number, { unmergedBytes, counts }: Figures): string {
  if (counts)
    return sparseBytes < 0
      ? "The pages are fuller than a rebuild would make them."
      : "Empty space beyond what a build leaves, and what is left of deleted rows.";
  if (sparseBytes < 0) return "The leaf pages are fuller than a rebuild would make them.";
  const room = "Empty space in leaf pages, beyond what fillfactor reserves.";
  if (!unmergedBytes || sparseBytes === 0) return room;
  return `${room} Of this, ${formatBytes(Math.min(unmergedBytes, sparseBytes))} is duplicates that a rebuild would deduplicate.`;
}

/** Today's size in four parts, or null if the source cannot tell them apart. */
export function sizeParts(figures: Figures): SizePart[] | null {
  const { rebuiltBytes, deadRowBytes, sparseLeafBytes, freePageBytes, deadEntryPercent } = figures;
  if (rebuiltBytes === null || sparseLeafBytes === null || freePageBytes === null) return null;
  // Overfull leaves hold live and dead entries alike in less room than a rebuild would give them.
  const entryBytes = rebuiltBytes + (deadRowBytes ?? 0);
  const squeeze = sparseLeafBytes < 0 ? 1 + sparseLeafBytes / entryBytes : 1;
  return [
    {
      name: "needed",
      label: "Size after rebuild",
      bytes: rebuiltBytes,
      drawnBytes: rebuiltBytes * squeeze,
      note:
        deadRowBytes === null
          ? "The space that its entries need, if no tuple is dead."
          : "The space that its live entries need.",
    },
    {
      name: "dead",
      label: "Dead tuples",
      bytes: deadRowBytes,
      drawnBytes: (deadRowBytes ?? 0) * squeeze,
      note:
        deadRowBytes === null
          ? "The table was not read, so all entries count as live."
          : `${deadEntryPercent ? `${formatPercent(deadEntryPercent)} of entries point` : "Entries that point"} to tuples that VACUUM has yet to remove.`,
    },
    {
      name: "sparse",
      label: figures.counts ? "Sparse pages" : "Sparse leaf pages",
      bytes: sparseLeafBytes,
      drawnBytes: Math.max(0, sparseLeafBytes),
      note: sparseNote(sparseLeafBytes, figures),
    },
    {
      name: "free",
      label: "Free pages",
      bytes: freePageBytes,
      drawnBytes: freePageBytes,
      note: "Deleted pages, which the index can reuse.",
    },
  ];
}
