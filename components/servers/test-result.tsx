import type { ReactNode } from "react";
import type { ConnectionReport, Source } from "@/server/clusters/model.ts";
import { easiestFirst, isFault } from "./check-kinds.ts";
import { CheckList } from "./check-list.tsx";

const SCANNED = "come from the leafwatch extension";
const ORIGINS: Record<Source, string> = {
  exact: SCANNED,
  sampled: SCANNED,
  pgstattuple: "come from stock pgstattuple",
  estimate: "are estimates from the catalog",
};

export function TestResult({ report: { source, checks } }: { report: ConnectionReport }): ReactNode {
  return (
    <>
      {source && (
        <p className="border-t bg-subtle px-4 py-2.5 text-sm">
          <span className="font-medium">
            {checks.some(isFault) ? "Connected, with a warning." : "Ready to watch."}
          </span>{" "}
          Figures for this database {ORIGINS[source]}. Each other database gets the best source that it
          allows.
        </p>
      )}
      <CheckList checks={checks.toSorted(easiestFirst)} />
    </>
  );
}
