// How many pages a build makes of given entries, by the rule that the extension replays.

export const LINE_POINTER_BYTES = 4;
export const TID_BYTES = 6;
/** The page header, the B-tree's own trailer, and the line pointer that a build holds back. */
const PAGE_OVERHEAD_BYTES = 24 + 16 + LINE_POINTER_BYTES;
export const INTERNAL_FILL_PERCENT = 70;

/** Entries that are alike. */
export interface EntryClass {
  entries: number;
  /** A tuple without a posting list. A mean, where sizes differ. */
  tupleBytes: number;
  /** 1 if a build does not merge them. */
  entriesPerKey: number;
}

export interface PageRule {
  fillFactorPercent: number;
  blockBytes: number;
}

export function alignUp(bytes: number, alignmentBytes = 8): number {
  return Math.ceil(bytes / alignmentBytes) * alignmentBytes;
}

function tuplesPerLeaf(tupleBytes: number, postingBytes: number, rule: PageRule): number {
  const reserveBytes = Math.floor((rule.blockBytes * (100 - rule.fillFactorPercent)) / 100);
  // The last tuple becomes the high key, whose posting list counts as free.
  const leftFreeBytes = Math.max(reserveBytes - postingBytes, tupleBytes + 8);
  const room = (rule.blockBytes - PAGE_OVERHEAD_BYTES - leftFreeBytes) / (tupleBytes + LINE_POINTER_BYTES);
  // Tuples of mixed sizes leave half of one unused.
  return Math.max(1, tupleBytes % 8 === 0 ? Math.floor(room) : room - 0.5);
}

function leavesPerKey(entries: number, tupleBytes: number, rule: PageRule): number {
  const limitBytes = 8 * Math.floor(rule.blockBytes / 80) - 8;
  const perList = Math.max(1, Math.floor((limitBytes - tupleBytes) / TID_BYTES));
  const leavesPerList = (listed: number): number => {
    const postingBytes = listed === 1 ? 0 : alignUp(listed * TID_BYTES);
    return listed === 0 ? 0 : 1 / tuplesPerLeaf(tupleBytes + postingBytes, postingBytes, rule);
  };
  return Math.floor(entries / perList) * leavesPerList(perList) + leavesPerList(entries % perList);
}

function leavesOf({ entries, tupleBytes, entriesPerKey }: EntryClass, rule: PageRule): number {
  if (entries <= 0) return 0;
  const perKey = Math.max(1, entriesPerKey);
  const fewer = Math.floor(perKey);
  const smaller = leavesPerKey(fewer, tupleBytes, rule);
  const larger = leavesPerKey(fewer + 1, tupleBytes, rule);
  return (entries / perKey) * (smaller + (perKey - fewer) * (larger - smaller));
}

/** `keyBytes` is a tuple without its INCLUDE columns, which internal pages leave out. */
export function builtBytes(classes: EntryClass[], keyBytes: number, rule: PageRule): number {
  const roomBytes = (rule.blockBytes * INTERNAL_FILL_PERCENT) / 100 - PAGE_OVERHEAD_BYTES;
  let leaves = 0;
  let parents = 0;
  for (const entryClass of classes) {
    // Between equal keys, a separator also needs a row's address.
    const pivotBytes = Math.min(keyBytes, entryClass.tupleBytes) + (entryClass.entriesPerKey > 1 ? 8 : 0);
    const classLeaves = leavesOf(entryClass, rule);
    leaves += classLeaves;
    parents += classLeaves / Math.max(2, 1 + Math.floor(roomBytes / (pivotBytes + LINE_POINTER_BYTES)));
  }
  let pages = 1;
  let levelPages = Math.ceil(leaves);
  for (; levelPages > 1; levelPages = Math.ceil((levelPages * parents) / leaves - 1e-9)) pages += levelPages;
  return (pages + levelPages) * rule.blockBytes;
}
