"use client";

import { ScanSearch, ShieldCheck } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { Run } from "@/server/runs/model.ts";
import { Needs } from "../accounts/access.tsx";
import { RunFailure, RunOutcome, RunProgress } from "../runs/run-activity.tsx";
import { useRun } from "../runs/use-run.ts";
import { Button } from "../ui/button.tsx";
import { ProblemNotice } from "../ui/notice.tsx";

interface CheckBarProps {
  /** Posting to it starts a check. */
  path: string;
  /** For an index: the node to check it on. */
  serverId?: number;
  activeRun: Run | undefined;
  lastRun?: Run;
  shownProblems?: (string | undefined)[];
}

/** A card's last row: it starts a check, and shows its progress and how it ended. */
export function CheckBar({ path, serverId, activeRun, lastRun, shownProblems }: CheckBarProps): ReactNode {
  const { active, ended, start, cancel, starting, problem } = useRun(path, activeRun);
  const [isFull, setIsFull] = useState(false);
  const last = ended && ended.id >= (lastRun?.id ?? 0) ? ended : lastRun;
  function check(full: boolean): Promise<void> {
    setIsFull(full);
    return start({ full, serverId });
  }
  const activity = active ? (
    <RunProgress run={active} onCancel={cancel} />
  ) : (
    last && <RunOutcome run={last} />
  );
  const bar = (
    <div className="flex flex-col gap-3 border-t px-4 py-3">
      <div className="flex flex-wrap items-center gap-x-6 gap-y-2">
        <Needs role="operator">
          <div className="flex gap-2 max-sm:basis-full max-sm:*:grow">
            <Button
              icon={<ShieldCheck />}
              title="Samples a large index, and reads a small one whole."
              busy={starting && !isFull}
              disabled={starting && isFull}
              onClick={() => check(false)}
            >
              Check now
            </Button>
            <Button
              icon={<ScanSearch />}
              title="Reads every entry and every row, within the server's budget."
              busy={starting && isFull}
              disabled={starting && !isFull}
              onClick={() => check(true)}
            >
              Check in full
            </Button>
          </div>
        </Needs>
        <div className="flex min-h-8 min-w-0 grow basis-64 items-center">
          {activity ?? <p className="text-muted text-sm">A check changes no data and blocks no writes.</p>}
        </div>
      </div>
      <ProblemNotice problem={problem} />
      {!active && <RunFailure title="The last check failed" run={last} shownProblems={shownProblems} />}
    </div>
  );
  return activity ? bar : <Needs role="operator">{bar}</Needs>;
}
