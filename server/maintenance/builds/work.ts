import { buildTraitsOf } from "../../catalog/model/access-methods.ts";

// What a build has to do, by the measure that drives the cost of its access method.

/** What a build's cost depends on, beside the sizes of the table and of the new index. */
export interface BuildFacts {
  accessMethod: string;
  /** Storage options, as `name=value`. */
  options: string[];
  /** Both are null unless the key is a vector of a fixed size. */
  dimensions: number | null;
  vectorBytes: number | null;
  /** The maintenance session's `maintenance_work_mem`. */
  memoryBytes: number;
  blockBytes: number;
}

/** Assumed of a sparse vector, whose size the catalog does not tell. */
const USUAL_VECTOR_BYTES = 512;
const PAGE_OVERHEAD_BYTES = 32;
/** How many times as long a row takes once an HNSW graph has moved from memory to disk. */
const ON_DISK_SLOWDOWN = 4;
/** k-means compares each sampled row with each centre about this often, over all of its rounds. */
const K_MEANS_PASSES = 10;

export function optionOf({ options }: BuildFacts, name: string): number | null {
  return Number(options.find((option) => option.startsWith(`${name}=`))?.slice(name.length + 1)) || null;
}

export function listsOf(facts: BuildFacts): number {
  return optionOf(facts, "lists") ?? 100;
}

function linksOf(facts: BuildFacts): number {
  return optionOf(facts, "m") ?? 16;
}

function vectorBytesOf({ vectorBytes }: BuildFacts): number {
  return vectorBytes ?? USUAL_VECTOR_BYTES;
}

/** The size tells the rows better than the table's statistics, which know of no predicate and no nulls. */
function rowsIn(bytes: number, rowBytes: number, { blockBytes }: BuildFacts): number {
  const perPage = Math.max(1, Math.floor((blockBytes - PAGE_OVERHEAD_BYTES) / rowBytes));
  return Math.max(0, (bytes / blockBytes) * perPage);
}

/** An HNSW index of that size: a row has its vector, and 2m links on the lowest layer and m on the few above. */
export function graphOf(facts: BuildFacts, copyBytes: number): { rows: number; memoryBytes: number } {
  const m = linksOf(facts);
  const links = 2 * m + m / (m - 1);
  const rows = rowsIn(copyBytes, vectorBytesOf(facts) + 88 + 6 * links, facts);
  return { rows, memoryBytes: rows * (vectorBytesOf(facts) + 170 + 16 * links) };
}

/** An IVFFlat index of that size. Each list has a centre, and on average leaves half of a page empty. */
export function clustersOf(facts: BuildFacts, copyBytes: number): { rows: number; mostSamples: number } {
  const lists = listsOf(facts);
  const rowBytes = vectorBytesOf(facts) + 12;
  return {
    rows: rowsIn(copyBytes - lists * (rowBytes + facts.blockBytes / 2), rowBytes, facts),
    mostSamples: Math.max(10_000, 50 * lists),
  };
}

/** The reverse of `clustersOf`. */
export function clusteredBytes(facts: BuildFacts, rows: number): number {
  const rowBytes = vectorBytesOf(facts) + 12;
  const rowPages = rows / rowsIn(facts.blockBytes, rowBytes, facts);
  return rowPages * facts.blockBytes + listsOf(facts) * (rowBytes + facts.blockBytes / 2);
}

function graphWork(facts: BuildFacts, copyBytes: number): number {
  const { rows, memoryBytes } = graphOf(facts, copyBytes);
  const onDiskShare = memoryBytes > facts.memoryBytes ? 1 - facts.memoryBytes / memoryBytes : 0;
  const comparisons =
    Math.log2(rows + 2) * ((optionOf(facts, "ef_construction") ?? 64) + 32) * linksOf(facts);
  return rows * comparisons * (1 + vectorBytesOf(facts) / 1000) * (1 + (ON_DISK_SLOWDOWN - 1) * onDiskShare);
}

function clusteringWork(facts: BuildFacts, copyBytes: number): number {
  const { rows, mostSamples } = clustersOf(facts, copyBytes);
  const comparisons = listsOf(facts) * (rows + K_MEANS_PASSES * Math.min(rows, mostSamples));
  return copyBytes + (comparisons * (vectorBytesOf(facts) + 100)) / 200;
}

/**
 * In bytes that a B-tree's build would get through in about the same time. That scale only weighs the index against
 * the scan of its table: a duration is never learned from another access method.
 */
export function buildWorkBytes(facts: BuildFacts, tableBytes: number, copyBytes: number): number {
  switch (buildTraitsOf(facts).cost) {
    case "bytes":
      return tableBytes + copyBytes;
    case "descents":
      return tableBytes + 2 * copyBytes * Math.log2(copyBytes / facts.blockBytes + 2);
    case "graph":
      return tableBytes + graphWork(facts, copyBytes);
    case "k-means":
      return tableBytes + clusteringWork(facts, copyBytes);
  }
}
