"use client";

import { Timer } from "lucide-react";
import type { ReactNode } from "react";
import type { Run } from "@/server/runs/model.ts";
import type { Timings } from "@/server/timings/model.ts";
import { Needs } from "../accounts/access.tsx";
import { ExportMenu } from "../exports/export-menu.tsx";
import { RequestedRun } from "../runs/requested-run.tsx";
import { useRun } from "../runs/use-run.ts";
import { Button } from "../ui/button.tsx";
import { Card, CardBody } from "../ui/card.tsx";
import { Notice } from "../ui/notice.tsx";
import { TimingPairs } from "./timing-pairs.tsx";
import { TimingSummaryView } from "./timing-summary.tsx";

function Findings({ timings }: { timings: Timings }): ReactNode {
  const { summary, pairs, countedSince, isRebuiltSince, unavailableReason } = timings;
  const newest = pairs.at(-1);
  if (summary) {
    return (
      <>
        {isRebuiltSince && <Notice tone="warning" title="The index has been rebuilt since it was timed." />}
        <TimingSummaryView summary={summary} />
      </>
    );
  }
  if (newest) {
    return (
      <p className="text-muted text-sm">
        {newest.measuredAt < (countedSince ?? "")
          ? "No pair counts: the index has not been timed since the break in its history."
          : "No pair can be compared: each one's two scans met different buffer states. OS cache unknown."}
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

interface TimingCardProps {
  indexId: number;
  timings: Timings;
  from: string | undefined;
  knownRun: Run | undefined;
}

export function TimingCard({ indexId, timings, from, knownRun }: TimingCardProps): ReactNode {
  const control = useRun(`/indexes/${indexId}/timings`, knownRun);
  const { active, start, starting } = control;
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
        <RequestedRun
          control={control}
          cancelledTitle="The timing was cancelled"
          failedTitle="The index could not be timed"
        />
        {unavailableReason && <p className="wrap-anywhere text-muted text-sm">{unavailableReason}</p>}
        <Findings timings={timings} />
      </CardBody>
      <TimingPairs timings={timings} />
    </Card>
  );
}
