import type { ReactNode } from "react";
import type { SpaceTotals } from "@/server/catalog/model/space-totals.ts";
import { formatBytes } from "@/server/platform/format/quantities.ts";
import { Stat } from "../ui/stats.tsx";

export const NO_DATABASE_SIZE = "The size of some database has not been read.";

export function DatabaseSizeStat({ totals: { databaseBytes } }: { totals: SpaceTotals }): ReactNode {
  const note = databaseBytes === null ? NO_DATABASE_SIZE : "Of the watched databases";
  return <Stat label="Database size" value={formatBytes(databaseBytes)} note={note} />;
}
