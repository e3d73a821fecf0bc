"use client";

import { RefreshCw } from "lucide-react";
import type { ReactNode } from "react";
import { useRun } from "@/components/runs/use-run.ts";
import { Button } from "@/components/ui/button.tsx";

export function CheckAgain({ serverId }: { serverId: number }): ReactNode {
  const { start, starting, ended, problem } = useRun(`/servers/${serverId}/snapshots`, undefined);
  const failure = problem?.message ?? ended?.error;
  return (
    <>
      <p role="status" className="wrap-anywhere text-muted text-sm empty:-mr-2">
        {failure ?? (ended && ended.status !== "cancelled" && "Checked. These remain.")}
      </p>
      <Button icon={<RefreshCw />} title="Takes a snapshot" busy={starting} onClick={() => start()}>
        Check again
      </Button>
    </>
  );
}
