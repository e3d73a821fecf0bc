// Which storage options make two indexes on the same keys different indexes.

/** These change how an index is packed or kept up, and not what a scan of it finds or reads. */
const NEUTRAL: Record<string, string[]> = {
  btree: ["fillfactor", "deduplicate_items", "vacuum_cleanup_index_scale_factor"],
  hash: ["fillfactor"],
  gist: ["fillfactor", "buffering"],
  spgist: ["fillfactor"],
  gin: ["fastupdate", "gin_pending_list_limit"],
};

const DEFAULTS: Record<string, RegExp> = {
  brin: /^(pages_per_range=128|autosummarize=(off|false|no|0))$/i,
  bloom: /^(length=80|col\d+=2)$/,
  hnsw: /^(m=16|ef_construction=64)$/,
  ivfflat: /^lists=100$/,
};

/** Equal for options that are known to come to the same. Every option of an unknown access method counts. */
export function effectiveOptions(accessMethod: string, options: string[]): string {
  return options
    .filter((option) => !NEUTRAL[accessMethod]?.includes(option.split("=")[0] ?? ""))
    .filter((option) => !DEFAULTS[accessMethod]?.test(option))
    .map((option) => option.replace(/^autosummarize=(on|yes|1)$/i, "autosummarize=true"))
    .sort()
    .join();
}
