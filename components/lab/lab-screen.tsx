import type { ReactNode } from "react";
import type { LabRunSummary } from "@/server/lab/model.ts";
import type { Page } from "@/server/platform/model/paging.ts";
import { Needs } from "../accounts/access.tsx";
import { LiveRefresh } from "../live/live-refresh.tsx";
import { PageHeader } from "../shell/page-header.tsx";
import { LabForm } from "./lab-form.tsx";
import { LabRunList } from "./lab-run-list.tsx";

/** Often enough to notice a run that a command starts. A running one polls its own progress. */
const REFRESH_MS = 15_000;

export function LabScreen({ runs }: { runs: Page<LabRunSummary> }): ReactNode {
  const runningId = runs.items.find(({ status }) => status === "running")?.id ?? null;
  return (
    <>
      <PageHeader
        title="Lab"
        subtitle="The streaming patch makes pgstatindex read many pages at once. The lab measures its speed-up on this machine, and which io_method is best here. It runs in temporary clusters of its own, and never touches a watched server."
      />
      <Needs role="admin">
        <LabForm runningId={runningId} />
      </Needs>
      <LabRunList runs={runs} />
      {runningId === null && <LiveRefresh intervalMs={REFRESH_MS} />}
    </>
  );
}
