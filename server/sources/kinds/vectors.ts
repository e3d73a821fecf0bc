import { accessMethodOf } from "../../catalog/model/access-methods.ts";
import { sumOf } from "../../platform/model/sums.ts";
import { alignUp, LINE_POINTER_BYTES, TID_BYTES } from "../estimate/pages.ts";
import { INDEX_TUPLE_HEADER_BYTES } from "../rows/packing.ts";
import type { IndexedRows, Keys, KindFacts, Range } from "./model.ts";

// The pages of a new HNSW or IVFFlat index of pgvector, whose builds fill each page.

const PAGE_OVERHEAD_BYTES = 24 + 8;
const VECTOR_HEADER_BYTES = 8;
const BITS_PER_DIMENSION = new Map([
  ["vector", 32],
  ["halfvec", 16],
  ["bit", 1],
]);

const DEFAULT_M = 16;
const DEFAULT_EF_CONSTRUCTION = 64;
const ELEMENT_HEADER_BYTES = 72;
const NEIGHBORS_HEADER_BYTES = 4;
/** Identical vectors share an element. */
const ROWS_PER_ELEMENT = 10;
/** A build finds an identical vector by searching, and may miss it. */
const MISSED_SHARE = 0.2;
const REPLAYED_ELEMENTS = 4000;
const PACKING_MARGIN_SHARE = 0.01;

const DEFAULT_LISTS = 100;
const LIST_HEADER_BYTES = 8;
/** An index tuple stores a value up to this size with a header of one byte, in place of four. */
const SHORT_VALUE_BYTES = 130;

/** Null for a type without a fixed width, such as sparsevec. */
export function vectorBytes({
  keyType,
  keyModifier,
}: Pick<KindFacts, "keyType" | "keyModifier">): number | null {
  const bits = BITS_PER_DIMENSION.get(keyType);
  return bits && keyModifier > 0 ? VECTOR_HEADER_BYTES + Math.ceil((bits * keyModifier) / 8) : null;
}

/** Evenly spread over 0 to 1. Two irrational steps give two unrelated sequences. */
function spread(at: number, step: number): number {
  return ((at + 1) * step) % 1;
}

/** Each element is followed by its neighbors: 2m at the bottom layer and m at each other, of which it has 1/m the chance. */
function pagesPerElement(sizes: NonNullable<IndexedRows["keySizes"]>, m: number, blockBytes: number): number {
  const roomBytes = blockBytes - PAGE_OVERHEAD_BYTES;
  let [pages, freeBytes] = [0, 0];
  const add = (bytes: number): void => {
    if (bytes > freeBytes) [pages, freeBytes] = [pages + 1, roomBytes];
    freeBytes -= bytes;
  };
  for (let at = 0; at < REPLAYED_ELEMENTS; at += 1) {
    let left = spread(at, Math.SQRT2);
    const size = sizes.find(({ share }) => {
      left -= share;
      return left < 0;
    });
    const level = Math.floor(-Math.log(spread(at, Math.sqrt(3))) / Math.log(m));
    const elementBytes = alignUp(ELEMENT_HEADER_BYTES + (size?.bytes ?? 0)) + LINE_POINTER_BYTES;
    const neighborBytes = alignUp(NEIGHBORS_HEADER_BYTES + (level + 2) * m * TID_BYTES) + LINE_POINTER_BYTES;
    const fitsOnePage = elementBytes + neighborBytes <= roomBytes;
    for (const bytes of fitsOnePage ? [elementBytes + neighborBytes] : [elementBytes, neighborBytes])
      add(bytes);
  }
  return pages / REPLAYED_ELEMENTS;
}

function elementsPerRow(groups: Keys[]): number {
  const elements = sumOf(groups, ({ rows, keys }) => keys * Math.ceil(rows / ROWS_PER_ELEMENT));
  return elements / sumOf(groups, ({ rows, keys }) => keys * rows);
}

export function hnswPages(facts: KindFacts, indexed: IndexedRows, blockBytes: number): Range | null {
  const { entries, repeats, keySizes } = indexed;
  const bytes = vectorBytes(facts);
  const sizes = bytes === null ? keySizes : [{ bytes, share: 1 }];
  if (!sizes || facts.extension !== "vector") return null;
  const { m = DEFAULT_M, ef_construction: candidates = DEFAULT_EF_CONSTRUCTION } = facts.options;
  const perElement = pagesPerElement(sizes, m, blockBytes);
  // A build notices an identical vector only when it has more candidates than neighbors to keep.
  const shares = repeats && candidates > 2 * m ? repeats.map(elementsPerRow) : [1];
  const mostShare = Math.min(1, Math.max(...shares) * (1 + MISSED_SHARE));
  const marginShare = PACKING_MARGIN_SHARE * (bytes === null ? 3 : 1);
  return {
    least: 1 + Math.max(1, entries.least * Math.min(...shares) * perElement * (1 - marginShare)),
    most: 2 + entries.most * mostShare * perElement * (1 + marginShare),
  };
}

/** 0 for a kind that has none. */
export function listsOf(facts: KindFacts): number {
  return accessMethodOf(facts).isTrained ? (facts.options.lists ?? DEFAULT_LISTS) : 0;
}

/** Every list has pages of its own, at least one. How evenly a build fills them is not known. */
export function ivfflatPages(facts: KindFacts, { entries }: IndexedRows, blockBytes: number): Range | null {
  const bytes = vectorBytes(facts);
  if (bytes === null || facts.extension !== "vector") return null;
  const lists = listsOf(facts);
  const perPage = (itemBytes: number): number =>
    Math.max(1, Math.floor((blockBytes - PAGE_OVERHEAD_BYTES) / (alignUp(itemBytes) + LINE_POINTER_BYTES)));
  const fixedPages = 1 + Math.ceil(lists / perPage(LIST_HEADER_BYTES + bytes));
  const entriesPerPage = perPage(INDEX_TUPLE_HEADER_BYTES + (bytes <= SHORT_VALUE_BYTES ? bytes - 3 : bytes));
  const filledPages = (rows: number): number => Math.max(1e-9, rows / lists - 0.5) / entriesPerPage;
  const ifEven = Math.max(1, filledPages(entries.least) + 0.4);
  const ifExponential = -1 / Math.expm1(-1 / filledPages(entries.most));
  // Each list's last page is anywhere between empty and full.
  const marginPages = Math.sqrt(lists / 3);
  return {
    least: fixedPages + Math.max(lists, lists * ifEven - marginPages),
    most: fixedPages + lists * ifExponential + marginPages,
  };
}
