"use client";

import { Download, ListPlus } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Needs } from "@/components/accounts/access.tsx";
import { useDownload } from "@/components/exports/use-download.ts";
import { useRequest } from "@/components/live/use-request.ts";
import { Button } from "@/components/ui/button.tsx";
import { Confirm } from "@/components/ui/confirm.tsx";
import { TextLink } from "@/components/ui/link.tsx";
import { InlineProblem, Notice } from "@/components/ui/notice.tsx";
import type { QueuedRebuild, SpacePlanQuery } from "@/server/maintenance/space/model.ts";
import { formatBytes, formatCounted } from "@/server/platform/format/quantities.ts";
import { operationsHref } from "../operation-view.ts";

export interface Rebuild {
  indexId: number;
  name: string;
  reclaimableBytes: number;
}

interface PlanActionsProps {
  serverId: number;
  query: SpacePlanQuery;
  /** Those of the steps that can be queued, in order. */
  rebuilds: Rebuild[];
  stepCount: number;
}

const MOST_REFUSALS = 10;

function QueueResult(
  props: Pick<PlanActionsProps, "serverId" | "rebuilds"> & { results: QueuedRebuild[] },
): ReactNode {
  const { serverId, rebuilds, results } = props;
  const refused = results.filter(({ refusal }) => refusal !== null);
  const queued = formatCounted(results.length - refused.length, "rebuild was", "rebuilds were");
  return (
    <div role="status" className="w-full">
      <Notice
        tone={refused.length > 0 ? "warning" : "neutral"}
        title={`${queued} queued${refused.length > 0 ? `, and ${formatCounted(refused.length, "was", "were")} refused` : ""}.`}
      >
        {refused.slice(0, MOST_REFUSALS).map(({ indexId, refusal }) => (
          <p key={indexId}>
            {rebuilds.find((one) => one.indexId === indexId)?.name}: {refusal}
          </p>
        ))}
        <TextLink href={operationsHref({ server: serverId })}>Follow this server's rebuilds</TextLink>
      </Notice>
    </div>
  );
}

export function PlanActions({ serverId, query, rebuilds, stepCount }: PlanActionsProps): ReactNode {
  const script = useDownload();
  const { send, pending, problem } = useRequest();
  const [results, setResults] = useState<QueuedRebuild[] | null>(null);
  const counted = formatCounted(rebuilds.length, "rebuild");
  const otherCount = stepCount - rebuilds.length;

  async function queue(): Promise<boolean> {
    const body = { indexIds: rebuilds.map(({ indexId }) => indexId) };
    const { value } = await send<{ rebuilds: QueuedRebuild[] }>(
      "POST",
      `/servers/${serverId}/plan/operations`,
      body,
    );
    if (value) setResults(value.rebuilds);
    return value !== null;
  }

  return (
    <div className="flex flex-wrap items-center gap-2">
      <Button
        icon={<Download />}
        busy={script.pending}
        onClick={() => script.download(`/servers/${serverId}/plan/script?${new URLSearchParams(query)}`)}
      >
        Download the script
      </Button>
      {rebuilds.length > 0 && (
        <Needs role="admin">
          <Confirm
            trigger={<Button icon={<ListPlus />}>Queue {counted}…</Button>}
            title={`Queue ${counted}?`}
            confirmLabel="Queue"
            cancelLabel="Not now"
            onConfirm={queue}
            {...{ pending, problem }}
          >
            Leafwatch starts now, and rebuilds one index at a time, each after its own safety checks. That
            reclaims about {formatBytes(rebuilds.reduce((sum, one) => sum + one.reclaimableBytes, 0))}.
            {otherCount > 0 &&
              ` It does not run the plan's ${formatCounted(otherCount, "other step")}, so the rebuilds have only the room that you have made so far.`}
          </Confirm>
        </Needs>
      )}
      <InlineProblem problem={script.problem} />
      {results && <QueueResult {...{ serverId, rebuilds, results }} />}
    </div>
  );
}
