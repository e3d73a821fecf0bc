import { runInCacheState } from "./cache-state.ts";
import type { LabCluster } from "./lab-cluster.ts";
import type { CacheState } from "./model/request.ts";
import type { RelationFiles } from "./relation-files.ts";
import type { Side, Sides } from "./sides.ts";
import { timeFileRead, timeQuery } from "./timed-run.ts";

export type StockFunction = "pgstatindex" | "pgstathashindex";

/** Streaming off against on, beside stock pgstattuple and, unless no file is read, a plain read of the files. */
export function indexScanSides(
  cluster: LabCluster,
  { stockFunction, index, state }: { stockFunction: StockFunction; index: RelationFiles; state: CacheState },
): Sides {
  const checked =
    (run: Side): Side =>
    () =>
      runInCacheState(cluster, index, state, run);
  const scan = (call: string): Side =>
    checked(() => timeQuery(cluster, `SELECT * FROM ${call}`, [index.name]));
  return {
    stock: scan(`${stockFunction}($1::regclass)`),
    baseline: scan(`leafwatch_${stockFunction}($1::regclass, streaming => false)`),
    candidate: scan(`leafwatch_${stockFunction}($1::regclass, streaming => true)`),
    ...(state !== "shared-buffers" && { fileRead: checked(() => timeFileRead(index)) }),
  };
}
