"use client";

import { CircleStop, Pause, Play } from "lucide-react";
import type { ReactNode } from "react";
import { Needs } from "@/components/accounts/access.tsx";
import { useRequest } from "@/components/live/use-request.ts";
import { Button } from "@/components/ui/button.tsx";
import { ProblemNotice } from "@/components/ui/notice.tsx";

export function CancelOperation({ id, isRequested }: { id: number; isRequested: boolean }): ReactNode {
  const { sendAndRefresh, pending, refreshing, problem } = useRequest();
  const cancel = (): unknown => sendAndRefresh("POST", `/operations/${id}/cancel`);
  return (
    <Needs role="operator">
      <ProblemNotice problem={problem} />
      <Button icon={<CircleStop />} busy={pending || refreshing || isRequested} onClick={cancel}>
        Cancel
      </Button>
    </Needs>
  );
}

export function PauseSwitch({ paused }: { paused: boolean }): ReactNode {
  const { sendAndRefresh, pending, refreshing, problem } = useRequest();
  return (
    <Needs role="operator">
      <Button
        icon={paused ? <Play /> : <Pause />}
        variant={paused ? "primary" : "secondary"}
        title={paused ? undefined : "Stops running operations on every server, and prevents new ones"}
        busy={pending || refreshing}
        onClick={() => sendAndRefresh("PUT", "/maintenance-pause", { paused: !paused })}
      >
        {paused ? "Resume maintenance" : "Pause all maintenance"}
      </Button>
      <ProblemNotice problem={problem} />
    </Needs>
  );
}
