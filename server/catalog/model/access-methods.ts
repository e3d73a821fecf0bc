// What Leafwatch knows of each kind of index. Code asks this table what a kind can do, and not for its name.

export type StockFunction = "pgstatindex" | "pgstathashindex" | "pgstatginindex";

const NO_TRAITS = {
  /** CREATE INDEX makes it unless told otherwise, so lists do not label it. */
  isDefault: false,
  /** Scans go along its keys in order. So it serves a prefix of its keys, and a range scan's cost can be measured. */
  hasKeyOrder: false,
  /** It is measured by its leaves, and checked for dead entries and fragmentation. Others have free space and counts. */
  hasLeaves: false,
  /** New entries wait in a list, which is checked and can be cleaned. */
  hasPendingList: false,
  /** Its size after a rebuild is predicted, so it has bloat, a forecast and a part in the totals. */
  isPredicted: false,
  /** That size can also be estimated from the catalog alone. */
  isEstimated: false,
  /** From version 1.1, our extension's `leafwatch_predict` gives that size from its pages and its table. */
  hasPageModel: false,
  /** To predict, the extension follows links from page to page, and so may visit a page twice. */
  followsLinks: false,
  /** Without the extension, that size follows from its rows and options. Others need their best-known state. */
  hasSizeFormula: false,
  /** It has one entry for each row, so its size follows the rows. */
  hasEntryPerRow: false,
  /** A search may miss some of the nearest rows, so it has a recall. */
  isApproximate: false,
  /** It keeps a summary of each range of the table's blocks, and fails when the summaries overlap. */
  hasBlockRanges: false,
  /** Our extension has a twin of its stock function, to time with streaming on and off. */
  isTimed: false,
  /** It can serve the check of a foreign key. */
  findsEqualKeys: false,
  /** A build fits it to the rows of that moment, so two with the same definition can differ. */
  isTrained: false,
};

type Trait = keyof typeof NO_TRAITS;

/** How an index is built. These values are assumed of an access method that is not in the table. */
const USUAL_BUILD = {
  /** What its time goes by: bytes read and written, a descent of the tree for each entry, or comparisons of vectors. */
  cost: "descents" as "bytes" | "descents" | "graph" | "k-means",
  /** It may write its entries to temporary files first. */
  maySort: true,
  /** WAL for each byte of the new index. */
  walRatio: 1,
  /** It gathers entries in memory, and writes them each time that is full. */
  isBatched: false,
  /** Its size depends on how far apart the rows are in the table. */
  packsRowAddresses: false,
  /** Builds on samples of the table predict its size. */
  hasTrial: true,
};

/** The setting by which a search through an approximate index trades time for recall. */
export interface SearchSetting {
  name: string;
  /** Its default, and its highest value. */
  usual: number;
  most: number;
}

export interface AccessMethod extends Record<Trait, boolean> {
  label: string;
  build?: Partial<typeof USUAL_BUILD>;
  /** PostgreSQL's default. */
  fillFactorPercent?: number;
  /** What reads its pages, in our extension and in pgstattuple. Our extension also reads one that `hasPageModel`. */
  extensionFunction?: "leafwatch_btree" | "leafwatch_pages";
  stockFunction?: StockFunction;
  /** Why it does not shrink when rows go, for the cause of a finding. */
  whySpaceStays?: string;
  /** The one of its `counts` that says most about its health. It is charted. */
  watchedCount?: { name: string; meaning: string };
  /** Storage options that change how it is packed or kept up, and not what a scan of it finds or reads. */
  neutralOptions?: string[];
  /** Matches its other options where they are set to their defaults. */
  defaultOptions?: RegExp;
  searchSetting?: SearchSetting;
}

export const BTREE_FILL_FACTOR_PERCENT = 90;

/** By `pg_am.amname`. */
export const ACCESS_METHODS: Record<string, AccessMethod> = {
  btree: {
    ...NO_TRAITS,
    label: "B-tree",
    build: { cost: "bytes", hasTrial: false },
    fillFactorPercent: BTREE_FILL_FACTOR_PERCENT,
    extensionFunction: "leafwatch_btree",
    stockFunction: "pgstatindex",
    neutralOptions: ["fillfactor", "deduplicate_items", "vacuum_cleanup_index_scale_factor"],
    isDefault: true,
    hasKeyOrder: true,
    hasLeaves: true,
    isPredicted: true,
    isEstimated: true,
    isTimed: true,
    findsEqualKeys: true,
  },
  hash: {
    ...NO_TRAITS,
    label: "hash",
    isPredicted: true,
    whySpaceStays: "A hash index never merges its buckets, and keeps the overflow pages that VACUUM frees.",
    // Each entry gets a WAL record of its own.
    build: { cost: "bytes", walRatio: 3, hasTrial: false },
    hasEntryPerRow: true,
    fillFactorPercent: 75,
    extensionFunction: "leafwatch_pages",
    stockFunction: "pgstathashindex",
    watchedCount: {
      name: "overflowPages",
      meaning: "Pages chained to full buckets. Each one makes a lookup slower.",
    },
    neutralOptions: ["fillfactor"],
    hasPageModel: true,
    followsLinks: true,
    hasSizeFormula: true,
    isTimed: true,
    findsEqualKeys: true,
  },
  gin: {
    ...NO_TRAITS,
    label: "GIN",
    isPredicted: true,
    whySpaceStays: "VACUUM never removes a key from a GIN index, even one that no row has any longer.",
    build: { isBatched: true, packsRowAddresses: true },
    extensionFunction: "leafwatch_pages",
    stockFunction: "pgstatginindex",
    watchedCount: {
      name: "pendingPages",
      meaning: "New entries wait here, and every search reads them all.",
    },
    neutralOptions: ["fastupdate", "gin_pending_list_limit"],
    hasPendingList: true,
    hasPageModel: true,
    followsLinks: true,
  },
  gist: {
    ...NO_TRAITS,
    label: "GiST",
    isPredicted: true,
    whySpaceStays: "GiST does not merge pages that are partly empty, and keeps deleted pages for reuse.",
    build: { maySort: true },
    hasEntryPerRow: true,
    fillFactorPercent: 90,
    extensionFunction: "leafwatch_pages",
    watchedCount: { name: "deletedPages", meaning: "Pages removed from the tree, and waiting to be reused." },
    neutralOptions: ["fillfactor", "buffering"],
    hasPageModel: true,
  },
  spgist: {
    ...NO_TRAITS,
    label: "SP-GiST",
    isPredicted: true,
    whySpaceStays:
      "SP-GiST never removes an inner tuple, and VACUUM leaves placeholders and empty pages behind.",
    build: { maySort: false },
    hasEntryPerRow: true,
    fillFactorPercent: 80,
    extensionFunction: "leafwatch_pages",
    watchedCount: { name: "emptyPages", meaning: "Pages emptied by VACUUM, and waiting to be reused." },
    neutralOptions: ["fillfactor"],
    hasPageModel: true,
  },
  brin: {
    ...NO_TRAITS,
    label: "BRIN",
    build: { cost: "bytes", maySort: false, hasTrial: false },
    extensionFunction: "leafwatch_pages",
    watchedCount: {
      name: "summaryPages",
      meaning: "Pages that hold the summaries of the table's block ranges.",
    },
    defaultOptions: /^(pages_per_range=128|autosummarize=(off|false|no|0))$/i,
    hasBlockRanges: true,
  },
  bloom: {
    ...NO_TRAITS,
    label: "bloom",
    isPredicted: true,
    whySpaceStays: "A bloom index keeps its emptied pages for new rows, and every search still reads them.",
    build: { cost: "bytes", maySort: false },
    hasEntryPerRow: true,
    defaultOptions: /^(length=80|col\d+=2)$/,
  },
  hnsw: {
    ...NO_TRAITS,
    label: "HNSW",
    isPredicted: true,
    whySpaceStays: "VACUUM only marks an HNSW element as deleted, so that a new vector can take its place.",
    build: { cost: "graph", maySort: false },
    hasEntryPerRow: true,
    defaultOptions: /^(m=16|ef_construction=64)$/,
    searchSetting: { name: "hnsw.ef_search", usual: 40, most: 1000 },
    hasPageModel: true,
    hasSizeFormula: true,
    isApproximate: true,
  },
  ivfflat: {
    ...NO_TRAITS,
    label: "IVFFlat",
    isPredicted: true,
    whySpaceStays:
      "Each list of an IVFFlat index keeps its pages, and a search of the list still reads them.",
    build: { cost: "k-means" },
    hasEntryPerRow: true,
    defaultOptions: /^lists=100$/,
    searchSetting: { name: "ivfflat.probes", usual: 1, most: 32_768 },
    hasPageModel: true,
    hasSizeFormula: true,
    isApproximate: true,
    isTrained: true,
  },
};

/** One that is not in the table has its name for a label, and is predicted from its best-known state. */
export function accessMethodOf({ accessMethod: name }: { accessMethod: string }): AccessMethod {
  return (
    (Object.hasOwn(ACCESS_METHODS, name) && ACCESS_METHODS[name]) || {
      ...NO_TRAITS,
      label: name,
      isPredicted: true,
    }
  );
}

export function buildTraitsOf(index: { accessMethod: string }): typeof USUAL_BUILD {
  return { ...USUAL_BUILD, ...accessMethodOf(index).build };
}

/** The names of those with a trait, or without it, for SQL: `('btree', 'hash')`. */
export function accessMethodsSql(trait: Trait, hasIt = true): string {
  const names = Object.entries(ACCESS_METHODS).flatMap(([name, method]) =>
    method[trait] === hasIt ? `'${name}'` : [],
  );
  return `(${names.join(", ")})`;
}
