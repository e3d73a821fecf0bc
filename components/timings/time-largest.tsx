"use client";

import { Timer } from "lucide-react";
import type { ReactNode } from "react";
import { formatBytes, formatCounted } from "@/server/platform/format/quantities.ts";
import { isActive, type Run } from "@/server/runs/model.ts";
import type { ServerTimings } from "@/server/timings/model.ts";
import { Needs } from "../accounts/access.tsx";
import { RunFailure, RunOutcome, RunProgress } from "../runs/run-activity.tsx";
import { useRun } from "../runs/use-run.ts";
import { Button } from "../ui/button.tsx";
import { ProblemNotice } from "../ui/notice.tsx";

interface TimeLargestProps {
  serverId: number;
  next: ServerTimings["nextRequest"];
  /** The latest timings of the whole server, newest first. */
  runs: Run[];
  shownProblems?: (string | undefined)[];
}

/** The button that times a server's largest indexes, what it would read, and how the last timing went. */
export function TimeLargest({ serverId, next, runs, shownProblems }: TimeLargestProps): ReactNode {
  const { active, start, starting, cancel, problem } = useRun(
    `/servers/${serverId}/timings`,
    runs.find(isActive),
  );
  const last = runs.find((run) => !isActive(run));
  if (!next && !active) return null;
  return (
    <section aria-label="Timing" className="flex flex-col gap-3">
      <div className="flex min-h-8 flex-wrap items-center gap-x-4 gap-y-2">
        <Needs role="operator">
          <Button
            variant="primary"
            icon={<Timer />}
            busy={starting || active?.trigger === "request"}
            onClick={() => start()}
          >
            Time the largest indexes
          </Button>
          {next && !active && (
            <p className="grow text-muted text-sm">
              Scans {formatCounted(next.indexCount, "index", "indexes")} with streaming on and off,{" "}
              {next.pairCount} times each way, and reads {formatBytes(next.readBytes)} in all.
            </p>
          )}
        </Needs>
        {active ? (
          <div className="flex min-w-0 grow basis-72">
            <RunProgress run={active} onCancel={cancel} />
          </div>
        ) : (
          last && <RunOutcome run={last} />
        )}
      </div>
      <ProblemNotice problem={problem} />
      {!active && last?.status === "failed" && (
        <RunFailure title="The last timing failed" run={last} shownProblems={shownProblems} />
      )}
    </section>
  );
}
