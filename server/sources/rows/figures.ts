import { type Figures, NO_FIGURES } from "../../catalog/model/figures.ts";
import { type TableSpace, UNMEASURED_TABLE } from "../../catalog/model/table-space.ts";
import { formatBytes } from "../../platform/format/quantities.ts";
import { isAnswer } from "../estimate/estimate.ts";
import { pagesOf } from "./draw.ts";
import { fullestBytes } from "./index-size.ts";
import type { SampleTable } from "./model.ts";
import { type IndexStudy, repeatsMarginBytes, type Study } from "./study.ts";
import { emptyTailPages, type Predicted, type Rewritten, rewriteChunks } from "./table-size.ts";

// Turns what a sample found into figures with margins, or says why there is none.

/** The order of tuples is not known, which matters more the fewer of them a page holds. */
function packingMarginShare(tupleBytes: number, blockBytes: number): number {
  return 0.01 + (0.3 * Math.min(tupleBytes, blockBytes / 4)) / blockBytes;
}

/** If unknown repeats leave more than this share of the size open either way, there is no figure. */
const OPEN_REPEATS_SHARE = 0.03;
/** An index that needs this share of its size even with the most repeats has no bloat, however few they are. */
const NO_BLOAT_SHARE = 0.96;

const CAVEATS = {
  repeats: (range: string) =>
    `A rebuild would leave ${range}, depending on how often its keys repeat. The row sample does not show that, and Leafwatch counts keys only through an index that is in use, or with a role that may set track_counts.`,
  fewRows: "The row sample found too few of its rows, or rows too unlike each other, to tell its size.",
  compression: "It compresses its long values, and the row sample cannot tell by how much.",
  outOfReach:
    "Its entries depend on values that may be in the TOAST table. They were not read, since that would cost too much, or be the first scan of the TOAST table's index.",
  droppedValues: "The TOAST table may also hold values of dropped columns, so the bloat may be higher.",
  unreadToast:
    "This role may not read the TOAST table, so the bloat may be higher. Grant it pg_read_all_data.",
};

function isUsable(bytes: number, marginBytes: number, sizeBytes: number, blockBytes: number): boolean {
  const mostBytes = Math.min(bytes + marginBytes, Math.max(bytes, sizeBytes));
  return (
    mostBytes - bytes + Math.min(bytes, marginBytes) <= 4 * blockBytes ||
    isAnswer(bytes - marginBytes, bytes + marginBytes, Math.max(bytes, sizeBytes))
  );
}

export function indexFigures(study: IndexStudy, blockBytes: number): Figures {
  const { reading, rebuilt, countsMarginShare, compressionMarginShare } = study;
  const { sizeBytes, fillFactorPercent } = reading.index;
  const base: Figures = { ...NO_FIGURES, source: "rows", sizeBytes, visitedTablePages: study.scannedPages };
  if (rebuilt.isOutOfReach) return { ...base, caveat: CAVEATS.outOfReach };

  const isOpen =
    countsMarginShare === null &&
    repeatsMarginBytes(rebuilt) >
      Math.max(2 * blockBytes, OPEN_REPEATS_SHARE * Math.max(sizeBytes, rebuilt.bytes));
  const hasNoBloat = isOpen && rebuilt.likelyLeastBytes >= NO_BLOAT_SHARE * sizeBytes;
  const bytes = hasNoBloat ? Math.max(sizeBytes, rebuilt.likelyLeastBytes) : rebuilt.bytes;
  const mostBytes = Math.min(rebuilt.mostBytes, Math.max(bytes, fullestBytes(reading.index)));
  const compressionBytes = compressionMarginShare * bytes;
  const noiseBytes = Math.hypot(
    rebuilt.noiseBytes,
    rebuilt.thinningBytes,
    (countsMarginShare ?? 0) * bytes,
    compressionBytes,
  );
  const packingBytes = packingMarginShare(rebuilt.mixedTupleBytes, blockBytes) * (bytes - blockBytes);
  const marginBytes = Math.hypot(noiseBytes, packingBytes);
  const leastRebuiltBytes = Math.max(
    blockBytes,
    Math.round(Math.min(bytes, rebuilt.leastBytes) - marginBytes),
  );
  const known = { ...base, leastRebuiltBytes };
  if (isOpen && !hasNoBloat)
    return {
      ...known,
      caveat: CAVEATS.repeats(`${formatBytes(leastRebuiltBytes)} to ${formatBytes(mostBytes + marginBytes)}`),
    };
  if (!isUsable(bytes, noiseBytes, sizeBytes, blockBytes))
    return { ...known, caveat: compressionBytes > noiseBytes / 2 ? CAVEATS.compression : CAVEATS.fewRows };

  const rebuiltMarginBytes = Math.round(
    Math.min(
      marginBytes + Math.max(bytes - rebuilt.leastBytes, mostBytes - bytes),
      Math.max(bytes, sizeBytes),
    ),
  );
  // As if the live entries were spread over today's pages, of which the metapage holds none.
  const densityPerByte = (rebuilt.leafDensityPercent ?? 0) / Math.max(blockBytes, sizeBytes - blockBytes);
  const hasLeaves = sizeBytes > blockBytes;
  return {
    ...known,
    rebuiltBytes: bytes,
    rebuiltMarginBytes,
    leafDensityPercent: hasLeaves ? Math.min(100, densityPerByte * (bytes - blockBytes)) : null,
    densityMarginPoints: hasLeaves
      ? Math.min(100, (fillFactorPercent * rebuiltMarginBytes) / (sizeBytes - blockBytes))
      : null,
  };
}

/** The TOAST table's own chunks include those of dropped columns, which a rewrite leaves behind. */
function hasDroppedValues({ columns }: SampleTable): boolean {
  return columns.some(({ isDropped, lengthBytes }) => isDropped && lengthBytes === -1);
}

/** The most that the TOAST table needs, and how much less the table's rows account for, beyond all noise. */
export function toastBound(
  table: SampleTable,
  rewritten: Rewritten,
  toast: Study | null,
  blockBytes: number,
): Predicted & { unexplainedBytes: number } {
  const most = toast
    ? rewriteChunks(toast.tallies, rewritten, blockBytes)
    : { bytes: (table.toast?.pages ?? 0) * blockBytes, noiseBytes: 0 };
  const gapBytes = most.bytes - rewritten.toast.bytes;
  const isOpen =
    (!toast || hasDroppedValues(table)) &&
    gapBytes > (toast ? Math.hypot(most.noiseBytes, rewritten.toast.noiseBytes) : 0);
  return {
    ...most,
    noiseBytes: toast ? most.noiseBytes : rewritten.toast.noiseBytes,
    unexplainedBytes: isOpen ? gapBytes : 0,
  };
}

export function sizeOnly(table: SampleTable, blockBytes: number): TableSpace {
  const toastBytes = (table.toast?.pages ?? 0) * blockBytes;
  return { ...UNMEASURED_TABLE, sizeBytes: table.pages * blockBytes + toastBytes, toastBytes };
}

export function tableSpace(
  table: SampleTable,
  main: Study,
  toast: Study | null,
  blockBytes: number,
): TableSpace {
  const { rewritten, tallies } = main;
  const size = sizeOnly(table, blockBytes);
  const goesByRows = tallies.draw.share === 1 || size.toastBytes === 0;
  const { unexplainedBytes, ...chunks } = goesByRows
    ? { ...rewritten.toast, unexplainedBytes: 0 }
    : toastBound(table, rewritten, toast, blockBytes);
  const bytes = rewritten.heap.bytes + chunks.bytes;
  const noiseBytes = Math.hypot(rewritten.heap.noiseBytes, chunks.noiseBytes);
  const packingBytes =
    packingMarginShare(rewritten.typicalRowBytes, blockBytes) * rewritten.heap.bytes + 0.03 * chunks.bytes;
  const isNotable = unexplainedBytes > 0.03 * size.sizeBytes;
  const isKnown = isUsable(bytes, noiseBytes + (toast ? 0 : unexplainedBytes), size.sizeBytes, blockBytes);
  const toastCaveat = toast ? CAVEATS.droppedValues : CAVEATS.unreadToast;
  const tailPages =
    emptyTailPages(table, tallies) + (toast && table.toast ? emptyTailPages(table.toast, toast.tallies) : 0);
  return {
    ...size,
    source: "rows",
    rebuiltBytes: isKnown ? bytes : null,
    rebuiltMarginBytes: isKnown ? Math.round(Math.hypot(noiseBytes, packingBytes) + unexplainedBytes) : null,
    toastRebuiltBytes: isKnown ? chunks.bytes : null,
    liveRows: rewritten.liveRows,
    emptyTailBytes: tailPages * blockBytes,
    caveat: isNotable ? toastCaveat : isKnown ? null : CAVEATS.fewRows,
    scannedPages: pagesOf(tallies.draw) + (toast ? pagesOf(toast.tallies.draw) : 0),
  };
}
