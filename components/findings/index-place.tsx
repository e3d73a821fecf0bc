import type { ReactNode } from "react";
import type { Finding } from "@/server/findings/model/finding.ts";
import { formatTable } from "@/server/indexes/format.ts";

type Placed = Pick<Finding, "serverName" | "database" | "schema" | "table" | "tableSchema">;

/** Tells apart indexes or tables of one name. */
export function IndexPlace({ index }: { index: Placed }): ReactNode {
  return (
    <span className="wrap-anywhere text-muted text-xs">
      {index.serverName} · {index.database}
      {index.table !== null && ` · ${formatTable(index)}`}
    </span>
  );
}
