"use client";

import { Timer } from "lucide-react";
import type { ReactNode } from "react";
import type { Run } from "@/server/model/run.ts";
import type { Timings } from "@/server/model/timing.ts";
import { Needs } from "../accounts/access.tsx";
import { ExportMenu } from "../exports/export-menu.tsx";
import { RunProgress } from "../runs/run-activity.tsx";
import { useRun } from "../runs/use-run.ts";
import { Button } from "../ui/button.tsx";
import { Card, CardBody } from "../ui/card.tsx";
import { Notice, ProblemNotice } from "../ui/notice.tsx";
import { TimingPairs } from "./timing-pairs.tsx";
import { TimingSummaryView } from "./timing-summary.tsx";

function Findings({ timings: { summary, pairs, unavailableReason } }: { timings: Timings }): ReactNode {
  if (summary) return <TimingSummaryView summary={summary} />;
  if (pairs.length > 0) {
    return (
      <p className="text-muted text-sm">
        No pair can be compared: each one's two scans met different buffer states. OS cache unknown.
      </p>
    );
  }
  if (unavailableReason) return null;
  return (
    <p className="text-muted text-sm">
      No timings in this range.{" "}
      <Needs role="operator" otherwise="A timing">
        “Time it now”
      </Needs>{" "}
      reads the whole index several times, with streaming on and off in turn. It never clears the server's
      caches.
    </p>
  );
}

function Shortfall({ run }: { run: Run | null }): ReactNode {
  if (!run || (run.status === "succeeded" && run.skippedCount === 0)) return null;
  if (run.status === "cancelled")
    return <Notice tone="neutral" role="alert" title="The timing was cancelled" />;
  return (
    <Notice tone="danger" role="alert" title="The index could not be timed">
      {run.error}
    </Notice>
  );
}

interface TimingCardProps {
  indexId: number;
  timings: Timings;
  from: string | undefined;
  knownRun: Run | undefined;
}

export function TimingCard({ indexId, timings, from, knownRun }: TimingCardProps): ReactNode {
  const { active, ended, start, cancel, starting, problem } = useRun(`/indexes/${indexId}/timings`, knownRun);
  const { unavailableReason } = timings;
  return (
    <Card
      title="Scan time, streaming on against off"
      description="Streaming reads ahead and merges neighbouring blocks. Off reads one block at a time."
      actions={
        <>
          {timings.pairs.length > 0 && (
            <ExportMenu
              label="Every pair in this range"
              path={`/indexes/${indexId}/timings`}
              query={{ from }}
            />
          )}
          {!unavailableReason && (
            <Needs role="operator">
              <Button icon={<Timer />} busy={starting || active !== null} onClick={() => start()}>
                Time it now
              </Button>
            </Needs>
          )}
        </>
      }
    >
      <CardBody>
        {active ? (
          <div className="flex">
            <RunProgress run={active} onCancel={cancel} />
          </div>
        ) : (
          <Shortfall run={ended} />
        )}
        <ProblemNotice problem={problem} />
        {unavailableReason && <p className="wrap-anywhere text-muted text-sm">{unavailableReason}</p>}
        <Findings timings={timings} />
      </CardBody>
      <TimingPairs timings={timings} />
    </Card>
  );
}
