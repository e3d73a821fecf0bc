import { sumOf } from "../../platform/model/sums.ts";
import { alignUp, LINE_POINTER_BYTES } from "../../sources/estimate/pages.ts";
import type { Key } from "../facts/model.ts";

// The size of a new GIN index, from how many rows each of its keys has.

/** Keys that are alike. */
export interface GinKeys {
  keys: number;
  /** Of each key. */
  rows: number;
  keyBytes: number;
}

/** A row's address is a number with this many to a page, and a posting list holds the gaps, seven bits to a byte. */
const ADDRESSES_PER_PAGE = 2048;
/** The tuple's header, and its posting list's with the first address. */
const ENTRY_HEADER_BYTES = 16;
/** A build inserts its keys, and each split leaves two pages half full. */
const ENTRY_PAGE_FILL = 0.55;
const POSTING_PAGE_FILL = 0.95;

function postingBytes(rows: number, tablePages: number): number {
  // The gaps are taken to be random: the share that passes over more than n pages.
  const beyond = (pages: number): number => Math.exp((-rows * pages) / tablePages);
  const perPage = rows / tablePages;
  const leavesPage = -Math.expm1(-perPage) / perPage;
  return (
    (rows - 1) *
    (1 + leavesPage + beyond(2 ** 14 / ADDRESSES_PER_PAGE) + beyond(2 ** 21 / ADDRESSES_PER_PAGE))
  );
}

export function ginBytes(groups: GinKeys[], tablePages: number, blockBytes: number): number {
  const pages = sumOf(groups, ({ keys, rows, keyBytes }) => {
    const listBytes = postingBytes(Math.max(1, rows), Math.max(1, tablePages));
    const entryPages = (bytes: number): number =>
      (alignUp(ENTRY_HEADER_BYTES + keyBytes + bytes) + LINE_POINTER_BYTES) / (ENTRY_PAGE_FILL * blockBytes);
    if (keyBytes + listBytes < blockBytes / 3) return keys * entryPages(listBytes);
    // A longer list gets a tree of its own.
    const leaves = Math.ceil(listBytes / (POSTING_PAGE_FILL * blockBytes));
    return keys * (entryPages(0) + leaves + Number(leaves > 1));
  });
  return (2 + Math.ceil(pages)) * blockBytes;
}

/** The bytes of a value that make one key: a trigram, a word, or a leaf of a document. */
const BYTES_PER_KEY = { trigram: 1.2, text: 9, tsvector: 14, jsonb_path_ops: 24, jsonb: 12 };

/** Statistics count only an array's elements, and say nothing of how often keys repeat. This is rough. */
export function estimateGinKeys({ value, operatorClass }: Key, sourceBytes: number, rows: number): GinKeys[] {
  const { type, statistics, column } = value;
  const ofDocument =
    type.name === "jsonb" ? (operatorClass ? "jsonb_path_ops" : "jsonb") : column ? "tsvector" : "text";
  const perRow =
    statistics?.meanElements ?? sourceBytes / BYTES_PER_KEY[type.isText ? "trigram" : ofDocument];
  const entries = Math.max(1, perRow) * rows * (1 - (statistics?.nullShare ?? 0));
  const keys = Math.max(1, Math.min(entries, 10 * Math.sqrt(entries)));
  // Most documents hold an identifier or a time of their own.
  const lone = { keys: type.name === "jsonb" ? rows : 0, rows: 1, keyBytes: operatorClass ? 4 : 24 };
  return [{ keys, rows: entries / keys, keyBytes: 8 }, lone];
}
