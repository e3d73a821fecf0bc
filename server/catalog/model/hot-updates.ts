// When a table's updates are rarely HOT, and when an index earns too little to be worth that.

/** Below this share of HOT updates, they are rare. */
export const RARELY_HOT_SHARE = 0.2;
/** An index that is scanned more often than once for this many updates that are not HOT is in regular use. */
const UPDATES_PER_SCAN = 1000;
/** About what one more entry costs: a descent of the tree. */
const PAGES_PER_ENTRY = 3;

/** The counts are of one stretch of time, whichever that is. */
export interface IndexBalance {
  /** Of the index. */
  scanCount: number;
  /** Rows updated in its table, and those of them whose update is HOT while the index exists. */
  updateCount: number;
  hotUpdateCount: number;
  tablePages: number;
}

/** It is seldom scanned, and reading the whole table each time would cost less than its entries do. */
export function earnsLittle({ scanCount, updateCount, hotUpdateCount, tablePages }: IndexBalance): boolean {
  const nonHotCount = updateCount - hotUpdateCount;
  return (
    scanCount * UPDATES_PER_SCAN <= nonHotCount && scanCount * tablePages <= nonHotCount * PAGES_PER_ENTRY
  );
}

/** No index is called `blocks-hot` unless this holds. The rule asks for more: enough updates, and room in the pages. */
export function wouldBeCalledBlocksHot(balance: IndexBalance): boolean {
  return balance.hotUpdateCount < RARELY_HOT_SHARE * balance.updateCount && earnsLittle(balance);
}
