import type { ReactNode } from "react";
import { formatCounted } from "@/server/platform/format/quantities.ts";
import type { Page } from "@/server/platform/model/paging.ts";
import type { Run } from "@/server/runs/model.ts";
import { Needs } from "../accounts/access.tsx";
import { ExportMenu } from "../exports/export-menu.tsx";
import { ButtonLink } from "../ui/button.tsx";
import { Card, CardEmpty } from "../ui/card.tsx";
import { RunTable } from "./run-table.tsx";
import { runViewHref } from "./run-view.ts";

export function RecentRuns({ serverId, runs }: { serverId: number; runs: Page<Run> }): ReactNode {
  const shown =
    runs.total > runs.items.length &&
    `The newest ${runs.items.length} of ${formatCounted(runs.total, "run")}.`;
  return (
    <Card
      title="Recent runs"
      description={shown}
      actions={
        runs.total > 0 && (
          <>
            <ExportMenu label="All its runs" path="/runs" query={{ serverId }} />
            <ButtonLink href={runViewHref("/runs", { server: serverId })}>All its runs</ButtonLink>
          </>
        )
      }
    >
      {runs.items.length > 0 ? (
        <RunTable runs={runs.items} />
      ) : (
        <CardEmpty>
          Nothing has run yet. <Needs role="operator">“Snapshot now” takes the first snapshot.</Needs>
        </CardEmpty>
      )}
    </Card>
  );
}
