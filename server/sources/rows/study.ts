import { sum, sumOf } from "../../platform/model/sums.ts";
import { tryCompression } from "./compression.ts";
import { type Draw, drawBlocks, pagesOf, RUN_PAGES } from "./draw.ts";
import { type Rebuilt, rebuildIndex } from "./index-size.ts";
import {
  canCountKeys,
  countKeys,
  FEWEST_COUNTS,
  MOST_PAGES_PER_COUNT,
  MOST_ROUNDING_PAGES,
} from "./key-counts.ts";
import type { Btree, Heap } from "./model.ts";
import type { RowReader } from "./reader.ts";
import { type Rewritten, rewriteTable } from "./table-size.ts";
import { type Tallies, tallyBlocks, tallyThroughIndex } from "./tally.ts";
import { INDEX_COMPRESSES_FROM_BYTES, type IndexReading, isCompressible } from "./widths.ts";

// Takes a first sample of one heap, and looks closer at what that leaves open. Each step has a fixed limit.

const FIRST_PAGES = 1000;
const CLOSER_PAGES = 6000;
/** A table of up to this many pages is read whole where the largest sample would not do. */
const WHOLE_PAGES = 16_384;
/** For each index that is looked into. */
export const INDEX_PAGES = 16_384;
const FIRST_COUNTS = 400;
const MOST_COUNTS = 4000;
/** A partial index is read whole if it has fewer rows and pages than this. */
const SMALL_INDEX = 4000;
/** In a sample of less than this share, a key is seldom met twice unless the first sample met it often. */
const TELLING_SHARE = 0.05;
/** Of the size. A closer look aims for margins within these. */
const SETTLED_SHARES = { index: 0.018, table: 0.03 };
/** Above this share of the size, a margin is no answer, so no pages are spent to reach it. */
const USEFUL_SHARE = 0.15;

export interface IndexStudy {
  reading: IndexReading;
  rebuilt: Rebuilt;
  /** As shares of the rebuilt size. The first is null unless keys were counted. */
  countsMarginShare: number | null;
  compressionMarginShare: number;
  scannedPages: number;
}

export interface Study {
  tallies: Tallies;
  rewritten: Rewritten;
  indexes: IndexStudy[];
}

export interface Subject {
  heap: Heap;
  readings: IndexReading[];
  hasToast: boolean;
  /** The size of which the table's margin is a share. */
  sizeBytes: number;
  /** Whether only all of its rows could tell the size of its TOAST table. */
  needsAllRows: (rewritten: Rewritten) => boolean;
  /** Pages to leave for what is studied next. */
  sparedPages: number;
  /** The largest sample to take, where rows are costly to read. */
  drawPages?: number;
}

/** A trial of compression reads the first sample again, and so does the tally after it. */
export function mostPages({ pages, indexes }: Heap): number {
  const trials = sumOf(indexes, ({ fields }) => fields.filter(isCompressible).length);
  const firstPages = Math.min(pages, FIRST_PAGES) * (trials > 0 ? trials + 2 : 1);
  if (pages <= FIRST_PAGES) return firstPages;
  if (pages <= WHOLE_PAGES) return firstPages + pages;
  const lookedInto = indexes.filter(({ deduplicates, predicate }) => deduplicates || predicate !== null);
  return firstPages + 1 + CLOSER_PAGES + INDEX_PAGES * lookedInto.length;
}

export function repeatsMarginBytes({ bytes, leastBytes, mostBytes }: Rebuilt): number {
  return Math.max(bytes - leastBytes, mostBytes - bytes);
}

/** How many times too wide a margin is. Up to 1 is settled. */
function excess(marginBytes: number, { reading, rebuilt }: IndexStudy, blockBytes: number): number {
  return (
    marginBytes /
    Math.max(blockBytes, SETTLED_SHARES.index * Math.max(reading.index.sizeBytes, rebuilt.bytes))
  );
}

class HeapSampler {
  readonly #reader: RowReader;
  readonly #subject: Subject;

  constructor(reader: RowReader, subject: Subject) {
    this.#reader = reader;
    this.#subject = subject;
  }

  get #pagesLeft(): number {
    return this.#reader.pagesLeft - this.#subject.sparedPages;
  }

  get #drawPages(): number {
    return Math.min(this.#pagesLeft, this.#subject.drawPages ?? Number.POSITIVE_INFINITY);
  }

  get #roundingPages(): number {
    return this.#reader.roundsScans ? MOST_ROUNDING_PAGES : 0;
  }

  #noiseExcess(study: IndexStudy): number {
    const { sizeBytes } = study.reading.index;
    const { blockBytes } = this.#reader;
    // The metapage and one leaf: nothing could be smaller by much.
    return sizeBytes <= 2 * blockBytes ? 0 : excess(study.rebuilt.noiseBytes, study, blockBytes);
  }

  #hasOpenRepeats(study: IndexStudy): boolean {
    const marginBytes =
      repeatsMarginBytes(study.rebuilt) + (study.countsMarginShare ?? 0) * study.rebuilt.bytes;
    return excess(marginBytes, study, this.#reader.blockBytes) > 1;
  }

  #mayCount(index: Btree): boolean {
    return canCountKeys(index) && this.#reader.mayScan(index);
  }

  async #tally(draw: Draw, rowsPerPage: number, readings: IndexReading[]): Promise<Study> {
    const { heap, hasToast } = this.#subject;
    const { blockBytes } = this.#reader;
    const expectedRows = rowsPerPage * pagesOf(draw);
    const tallies = await tallyBlocks(this.#reader, { heap, hasToast, draw, expectedRows, readings });
    const rewritten = rewriteTable(heap, tallies, blockBytes);
    const indexes = readings.map((reading) => ({
      reading,
      rebuilt: rebuildIndex(reading.index, tallies, { pageRows: rewritten.pageRows, blockBytes }),
      countsMarginShare: null,
      compressionMarginShare: 0,
      scannedPages: pagesOf(draw),
    }));
    return { tallies, rewritten, indexes };
  }

  /** Returns the margin that compression adds, or null if it changes nothing. */
  async #fitCompression(reading: IndexReading, tallies: Tallies): Promise<number | null> {
    const classes = tallies.indexes.get(reading.index)?.entries.classes ?? [];
    const bytesFrom = (least: number): number =>
      sumOf(classes, ({ bytes, rows, keys }) => (bytes > least ? bytes * rows * keys : 0));
    const longShare = bytesFrom(INDEX_COMPRESSES_FROM_BYTES) / Math.max(1, bytesFrom(0));
    for (const [at, field] of reading.index.fields.entries()) {
      if (longShare < 0.005 || !isCompressible(field)) continue;
      // With too few pages left for the trial and another tally, the values may shrink to anything.
      if (this.#pagesLeft < 2 * pagesOf(tallies.draw)) return longShare;
      const compression = await tryCompression(
        this.#reader,
        this.#subject.heap,
        reading,
        field,
        tallies.draw,
      );
      if (compression) reading.compressions.set(at, compression);
    }
    const shares = [...reading.compressions.values()].map(({ marginShare }) => marginShare);
    return shares.length > 0 ? longShare * Math.max(...shares) : null;
  }

  /** The pages of a second sample, or 0 if none would help. A margin shrinks with the square root of the sample. */
  #closerPages({ tallies, rewritten, indexes }: Study): number {
    const { heap, sizeBytes, needsAllRows } = this.#subject;
    if (tallies.draw.share === 1) return 0;
    const firstPages = pagesOf(tallies.draw);
    const open = indexes.filter((study) => this.#hasOpenRepeats(study));
    const sparedPages = open.some(({ reading }) => this.#mayCount(reading.index))
      ? Math.min(this.#drawPages, 2 * CLOSER_PAGES) / 2 + this.#roundingPages
      : 0;
    const largestPages = Math.floor(Math.min(CLOSER_PAGES, this.#drawPages - sparedPages - 1));
    const fitsWhole = heap.pages <= Math.min(WHOLE_PAGES, this.#drawPages);
    const tableExcess =
      rewritten.heap.noiseBytes / (SETTLED_SHARES.table * Math.max(sizeBytes, rewritten.heap.bytes));
    const hopeless = ((USEFUL_SHARE / SETTLED_SHARES.index) * largestPages) / firstPages;
    const excesses = [tableExcess, ...indexes.map((study) => this.#noiseExcess(study))];
    const worst = Math.max(1, ...excesses.filter((times) => fitsWhole || times < hopeless));
    const neededPages = worst > 1 ? Math.ceil(1.5 * firstPages * worst ** 2) : 0;
    if (
      fitsWhole &&
      (open.length > 0 || needsAllRows(rewritten) || neededPages > Math.min(largestPages, heap.pages / 2))
    )
      return heap.pages;
    const mayTellRepeats =
      largestPages >= TELLING_SHARE * heap.pages &&
      open.some(({ reading }) => !this.#mayCount(reading.index));
    const pages = mayTellRepeats ? largestPages : Math.min(neededPages, largestPages);
    return pages > firstPages ? pages : 0;
  }

  async #readWholeIndex(study: IndexStudy, pageRows: number): Promise<IndexStudy> {
    const { reading, rebuilt } = study;
    const { index } = reading;
    const { blockBytes } = this.#reader;
    const isSmall = rebuilt.entries < SMALL_INDEX && index.sizeBytes / blockBytes < SMALL_INDEX;
    const mayRead =
      index.predicate !== null && this.#reader.mayScan(index) && this.#pagesLeft >= 2 * SMALL_INDEX;
    if (this.#noiseExcess(study) <= 1 || !isSmall || !mayRead) return study;
    const tallies = await tallyThroughIndex(this.#reader, this.#subject.heap, reading, SMALL_INDEX);
    return tallies ? { ...study, rebuilt: rebuildIndex(index, tallies, { pageRows, blockBytes }) } : study;
  }

  /** A first few counts, and as many more as their margin asks for and their cost allows. */
  async #countKeys(study: IndexStudy, tallies: Tallies, draw: Draw, pageRows: number): Promise<IndexStudy> {
    const { reading } = study;
    const { blockBytes, cost } = this.#reader;
    const endsAtPages = cost.pagesVisited + Math.min(INDEX_PAGES, this.#pagesLeft);
    let [best, wanted, pagesPerCount] = [study, FIRST_COUNTS, MOST_PAGES_PER_COUNT];
    for (let made = 0, round = 0; round < 2 && this.#hasOpenRepeats(best); round += 1) {
      const startPages = cost.pagesVisited + pagesOf(draw);
      const affordedPages = endsAtPages - startPages - this.#roundingPages;
      wanted = Math.floor(Math.min(wanted, MOST_COUNTS, affordedPages / pagesPerCount));
      if (wanted < Math.max(FEWEST_COUNTS, 1.5 * made)) break;
      const counts = await countKeys(this.#reader, this.#subject.heap, reading, draw, wanted);
      if (!counts) break;
      const rebuilt = rebuildIndex(reading.index, tallies, { pageRows, blockBytes, counts });
      best = { ...study, rebuilt, countsMarginShare: counts.marginShare };
      made = wanted;
      pagesPerCount = Math.max(1, (1.25 * (cost.pagesVisited - startPages)) / made);
      wanted = 1.5 * made * excess(counts.marginShare * rebuilt.bytes, best, blockBytes) ** 2;
    }
    return best;
  }

  async study(): Promise<Study> {
    const { heap, readings } = this.#subject;
    const { blockBytes } = this.#reader;
    // A sample also looks at the last block.
    const allowedPages = Math.max(2 * RUN_PAGES, this.#drawPages - (heap.pages > this.#drawPages ? 1 : 0));
    const firstDraw = drawBlocks(heap.pages, Math.min(FIRST_PAGES, allowedPages));
    const fixedBytes = sumOf(heap.columns, ({ lengthBytes }) => Math.max(0, lengthBytes));
    let last = await this.#tally(firstDraw, heap.rowsPerPage ?? blockBytes / (36 + fixedBytes), readings);
    const { narrow, wide } = last.tallies;
    const rowsPerPage = (sum(narrow.rows) + sum(wide.rows)) / Math.max(1, pagesOf(firstDraw));

    const compressionShares = new Map<IndexReading, number | null>();
    for (const reading of readings)
      compressionShares.set(reading, await this.#fitCompression(reading, last.tallies));
    if (readings.some(({ compressions }) => compressions.size > 0))
      last = await this.#tally(firstDraw, rowsPerPage, readings);

    const studies = new Map(last.indexes.map((study) => [study.reading, { study, tallies: last.tallies }]));
    const closerPages = this.#closerPages(last);
    if (closerPages > 0) {
      const open = last.indexes.filter(
        (study) => this.#noiseExcess(study) > 1 || this.#hasOpenRepeats(study),
      );
      last = await this.#tally(
        drawBlocks(heap.pages, closerPages),
        rowsPerPage,
        open.map(({ reading }) => reading),
      );
      for (const study of last.indexes) studies.set(study.reading, { study, tallies: last.tallies });
    }

    const indexes: IndexStudy[] = [];
    const { pageRows } = last.rewritten;
    for (const [reading, { study, tallies }] of studies) {
      let best = await this.#readWholeIndex(study, pageRows);
      if (this.#mayCount(reading.index)) best = await this.#countKeys(best, tallies, firstDraw, pageRows);
      indexes.push({ ...best, compressionMarginShare: compressionShares.get(reading) ?? 0 });
    }
    return { ...last, indexes };
  }
}

export function studyHeap(reader: RowReader, subject: Subject): Promise<Study> {
  return new HeapSampler(reader, subject).study();
}
