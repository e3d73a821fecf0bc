"use client";

import type { ReactNode } from "react";
import { Needs } from "@/components/accounts/access.tsx";
import { Button } from "@/components/ui/button.tsx";
import { Card, CardBody } from "@/components/ui/card.tsx";
import { Notice, ProblemNotice } from "@/components/ui/notice.tsx";
import type { Run } from "@/server/runs/model.ts";
import { RunProgress } from "./run-activity.tsx";
import { useRun } from "./use-run.ts";

interface RunCardProps {
  words: Record<"title" | "description" | "start" | "cancelled" | "failed", string>;
  icon: ReactNode;
  /** Posting to it starts the run. */
  path: string;
  knownRun: Run | undefined;
  /** Why no run can be started, if none can. */
  unavailableReason: string | null;
  exportMenu: ReactNode;
  /** What the runs so far have found. */
  summary: ReactNode;
  children: ReactNode;
}

function Shortfall({ ended, words }: Pick<RunCardProps, "words"> & { ended: Run | null }): ReactNode {
  if (!ended || (ended.status === "succeeded" && ended.skips.length === 0)) return null;
  if (ended.status === "cancelled") return <Notice tone="neutral" role="alert" title={words.cancelled} />;
  // A run on a partitioned index goes on past a partition that it cannot measure.
  if (ended.error === null)
    return (
      <Notice tone="warning" role="alert" title="Some partitions were left out">
        {ended.skips.map(({ reason }) => reason).join(" ")}
      </Notice>
    );
  return (
    <Notice tone="danger" role="alert" title={words.failed}>
      {ended.error}
    </Notice>
  );
}

/** A card whose button starts a run on one index. It shows the run's progress, and then whatever went wrong. */
export function RunCard(props: RunCardProps): ReactNode {
  const { words, unavailableReason } = props;
  const { active, ended, start, starting, cancel, problem } = useRun(props.path, props.knownRun);
  return (
    <Card
      title={words.title}
      description={words.description}
      actions={
        <>
          {props.exportMenu}
          {!unavailableReason && (
            <Needs role="operator">
              <Button icon={props.icon} busy={starting || active !== null} onClick={() => start()}>
                {words.start}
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
          <Shortfall ended={ended} words={words} />
        )}
        <ProblemNotice problem={problem} />
        {unavailableReason && <p className="wrap-anywhere text-muted text-sm">{unavailableReason}</p>}
        {props.summary}
      </CardBody>
      {props.children}
    </Card>
  );
}
