import type { Figures } from "../catalog/model/figures.ts";
import { type Capabilities, isUsable } from "./capabilities.ts";

/** The best extension that this role can call in this database. */
export type Scanner = Pick<Figures, "readPath"> & { source: "exact" | "pgstattuple"; schema: string };

export function chooseScanner({ extensions, readPath }: Capabilities): Scanner | null {
  const { leafwatch, pgstattuple } = extensions;
  if (isUsable(leafwatch)) return { source: "exact", schema: leafwatch.schema, readPath };
  // Whether the stock function streams is the server's business: claim nothing.
  return isUsable(pgstattuple) ? { source: "pgstattuple", schema: pgstattuple.schema, readPath: null } : null;
}
