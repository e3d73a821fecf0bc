export const GLOSSARY = {
  bloat:
    "An index's size, less its predicted size after REINDEX. The prediction allows for fillfactor, deduplication, free pages and dead tuples. A B-tree with random keys settles near 23% bloat, which is healthy. A ± is the 95% margin of a sample. BRIN indexes do not have this figure.",
  "table bloat":
    "A table's size, less its predicted size after a rewrite such as VACUUM FULL. Both count its TOAST table, and leave out its indexes. The prediction allows for fillfactor, dead tuples and dropped columns. A table that is written to reuses its free space, so some bloat is healthy. A ± is the 95% margin of a sample.",
  reclaimable:
    "The space that rebuilding or dropping indexes, or rewriting tables, would free. A total counts each byte once, and leaves out bloat that is smaller than its margin of error. Two findings on one index can count the same bytes.",
  density:
    "How full the leaf pages are, on average. A new B-tree is as dense as its fillfactor. With random keys it settles near 70%, which is healthy. Deleted pages are left out, and entries of dead tuples count as used space. An implied density, marked ≈, comes from a row sample: it counts only live rows, over the whole file.",
  fragmentation:
    "The share of leaf pages whose right sibling lies earlier in the file, so that a range scan must jump back. With random keys it settles near 50%, which is healthy.",
  "free space": "The share of the index's usable space that is empty.",
  "dead leaf pages":
    "Consecutive leaf pages whose entries all point to dead tuples. A query for the lowest or highest key must read them all, and so may the planner. VACUUM removes them. Leafwatch counts them only up to a limit.",
  "pending list":
    "With fastupdate on, GIN puts new entries in an unsorted list, and every search reads the whole list. It is merged into the index by VACUUM, by gin_clean_pending_list(), or by an insert that finds it full.",
  "index scans":
    "How often queries have used the index, from idx_scan in pg_stat_all_indexes. Each node keeps its own count, so scans on a standby are seen only if that standby is watched too.",
  "entries written":
    "One for each row that was inserted into the table, and each update that was not HOT. A GIN index writes several for a row. ≤ marks an upper bound: a partial index takes only some rows, a BRIN index only widens its summaries, and an index may be younger than the counters. What was counted before Leafwatch first saw the index can include rows from before its build.",
  "HOT updates":
    "An update is HOT, and writes to no index, if it changes no indexed column and the new row version fits on the same page. Any other update writes an entry to every index of the table. A lower fillfactor leaves room in the pages.",
  "last used":
    "The last snapshot at which the index's idx_scan had risen. Scans from before Leafwatch began to watch are counted, but their time is unknown.",
  source:
    "How the figures were measured. In an exact scan, the leafwatch extension reads every page. In a sampled scan, it reads random pages of a large index and gives 95% margins. Without that extension, a row sample predicts sizes from some of the table's live rows, also with 95% margins, and the contrib extension pgstattuple measures density. With none of these, bloat is estimated from the catalog and tends to be understated, and leaf density is unknown.",
  "pages visited":
    "The index and table pages that a run read, whether or not they were cached. The server's budget limits them. An estimate reads none.",
  "speed-up":
    "The time with streaming off, divided by the time with streaming on. Above 1×, streaming is faster. Pairs of scans run in both orders, so that a cache warmed by the first scan is not mistaken for a speed-up.",
  "read calls":
    "The read requests that PostgreSQL made to the operating system, from the server's own counters. Streaming combines neighbouring pages into one request, so it needs fewer of them.",
  "cache state":
    "Whether the scans found their pages in shared buffers. Other pages came from the OS cache or from disk, and Leafwatch can neither see nor clear the OS cache. Timings in different cache states are never averaged together.",
  suspected:
    "The finding is based on an estimate or on indirect signs, not on a scan of the index's pages. Check its evidence before you act.",
  margin:
    "The 95% margin of error of a sample: 19 times in 20, the figure for the whole index or table lies within it. Even an exact scan can have one, because it samples the table for dead tuples. A change smaller than the margin may be noise, and opens no finding.",
  "xmin horizon":
    "The oldest transaction whose snapshot is still needed. VACUUM cannot remove tuples that died after it. A long transaction, a replication slot or a standby can hold it back. Its age is the number of transactions begun since. A saw-tooth is normal, and a steady climb means that dead tuples are piling up.",
} as const;

export type TermName = keyof typeof GLOSSARY;
