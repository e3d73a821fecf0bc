"use client";

import clsx from "clsx";
import { RefreshCw, ScanSearch } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Needs } from "@/components/accounts/access.tsx";
import { RunOutcome, RunProgress } from "@/components/runs/run-activity.tsx";
import { useRun } from "@/components/runs/use-run.ts";
import { Button } from "@/components/ui/button.tsx";
import { PANEL } from "@/components/ui/card.tsx";
import { ProblemNotice } from "@/components/ui/notice.tsx";
import { Due } from "@/components/ui/time.tsx";
import { isScanned } from "@/server/catalog/format.ts";
import { type Server, scannedInstead } from "@/server/fleet/model/server.ts";
import { formatSchedule } from "@/server/platform/format/times.ts";

/** Keeps one height whatever it shows, so that a short schedule does not shake the page. */
export function SnapshotBar({ server }: { server: Server }): ReactNode {
  const canSample = !scannedInstead(server) && server.sources.some(isScanned);
  const known = server.activeRuns.find(({ kind }) => kind === "snapshot");
  const { active, ended, start, cancel, starting, problem } = useRun(
    `/servers/${server.id}/snapshots`,
    known,
  );
  const [isExact, setIsExact] = useState(false);
  function take(exact: boolean): Promise<void> {
    setIsExact(exact);
    return start({ exact });
  }
  const last = ended && ended.id > (server.lastRun?.id ?? 0) ? ended : server.lastRun;
  return (
    <>
      <section
        aria-label="Snapshots"
        className={clsx(PANEL, "flex flex-wrap items-center gap-x-6 gap-y-2 px-4 py-3")}
      >
        <div className="min-w-0 basis-0 max-md:grow md:basis-60">
          <h2 className="font-semibold">Snapshots</h2>
          <p className="text-muted text-sm first-letter:uppercase">
            {formatSchedule(server.schedule)},{" "}
            {server.nextSnapshotAt ? (
              <span className="max-sm:block">
                next <Due at={server.nextSnapshotAt} />
              </span>
            ) : (
              "paused"
            )}
          </p>
        </div>
        <div className="flex min-h-10 min-w-0 grow items-center max-md:order-last max-md:basis-full md:basis-0">
          {active ? <RunProgress run={active} onCancel={cancel} /> : last && <RunOutcome run={last} />}
        </div>
        <Needs role="operator">
          <div className="flex gap-2 max-sm:order-last max-sm:basis-full max-sm:*:grow">
            {canSample && (
              <Button
                icon={<ScanSearch />}
                title="Reads every page of every index. An ordinary snapshot samples the large ones."
                busy={starting && isExact}
                disabled={starting && !isExact}
                onClick={() => take(true)}
              >
                Exact snapshot
              </Button>
            )}
            <Button
              variant={server.measuredAt ? "secondary" : "primary"}
              icon={<RefreshCw />}
              busy={starting && !isExact}
              disabled={starting && isExact}
              onClick={() => take(false)}
            >
              Snapshot now
            </Button>
          </div>
        </Needs>
      </section>
      <ProblemNotice problem={problem} />
    </>
  );
}
