"use client";

import { Lightbulb } from "lucide-react";
import type { ReactNode } from "react";
import { isActive, type Run } from "@/server/runs/model.ts";
import { Needs } from "../accounts/access.tsx";
import { RunFailure, RunOutcome, RunProgress } from "../runs/run-activity.tsx";
import { useRun } from "../runs/use-run.ts";
import { Button } from "../ui/button.tsx";
import { PANEL } from "../ui/card.tsx";
import { ProblemNotice } from "../ui/notice.tsx";

interface AdviseBarProps {
  serverId: number;
  /** The newest, which may be under way. */
  run: Run | null;
  /** When it runs by itself. */
  schedule: string;
  shownProblems?: (string | undefined)[];
}

export function AdviseBar({ serverId, run, schedule, shownProblems }: AdviseBarProps): ReactNode {
  const known = run && isActive(run) ? run : undefined;
  const { active, ended, start, cancel, starting, problem } = useRun(`/servers/${serverId}/advice`, known);
  const last = ended && ended.id >= (run?.id ?? 0) ? ended : run;
  return (
    <>
      <section
        aria-label="Advisor"
        className={`${PANEL} flex flex-wrap items-center gap-x-6 gap-y-2 px-4 py-3`}
      >
        <div className="min-w-0 basis-0 max-md:grow md:basis-60">
          <h2 className="font-semibold">Advisor</h2>
          <p className="text-muted text-sm first-letter:uppercase">{schedule}</p>
        </div>
        <div className="flex min-h-10 min-w-0 grow items-center max-md:order-last max-md:basis-full md:basis-0">
          {active && <RunProgress run={active} onCancel={cancel} />}
          {!active && last && <RunOutcome run={last} />}
          {!last && !active && (
            <p className="text-muted text-sm">It only plans statements, and builds nothing.</p>
          )}
        </div>
        <Needs role="operator">
          <Button
            variant={last ? "secondary" : "primary"}
            icon={<Lightbulb />}
            busy={starting}
            onClick={() => start()}
          >
            Advise now
          </Button>
        </Needs>
      </section>
      <ProblemNotice problem={problem} />
      {!active && (
        <RunFailure title="The advisor's last run failed" run={last} shownProblems={shownProblems} />
      )}
    </>
  );
}
