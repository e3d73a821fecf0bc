"use client";

import { Pause, Play } from "lucide-react";
import { useRouter } from "next/navigation";
import { type ReactNode, useTransition } from "react";
import { Needs } from "../accounts/access.tsx";
import { useRequest } from "../live/use-request.ts";
import { Button } from "../ui/button.tsx";
import { ProblemNotice } from "../ui/notice.tsx";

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
