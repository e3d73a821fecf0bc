"use client";

import { CircleStop, Pause, Play } from "lucide-react";
import { useRouter } from "next/navigation";
import { type ReactNode, useTransition } from "react";
import { Needs } from "@/components/accounts/access.tsx";
import { useRequest } from "@/components/live/use-request.ts";
import { Button } from "@/components/ui/button.tsx";
import { ProblemNotice } from "@/components/ui/notice.tsx";

export function CancelOperation({ id, isRequested }: { id: number; isRequested: boolean }): ReactNode {
  const router = useRouter();
  const [refreshing, startRefresh] = useTransition();
  const { send, pending, problem } = useRequest();
  async function cancel(): Promise<void> {
    if ((await send("POST", `/operations/${id}/cancel`)).value) startRefresh(() => router.refresh());
  }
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
  const router = useRouter();
  const [refreshing, startRefresh] = useTransition();
  const { send, pending, problem } = useRequest();
  async function toggle(): Promise<void> {
    const { value } = await send("PUT", "/maintenance-pause", { paused: !paused });
    if (value) startRefresh(() => router.refresh());
  }
  return (
    <Needs role="operator">
      <Button
        icon={paused ? <Play /> : <Pause />}
        variant={paused ? "primary" : "secondary"}
        title={paused ? undefined : "Stops what runs on every server, and lets nothing start"}
        busy={pending || refreshing}
        onClick={toggle}
      >
        {paused ? "Resume maintenance" : "Pause all maintenance"}
      </Button>
      <ProblemNotice problem={problem} />
    </Needs>
  );
}
