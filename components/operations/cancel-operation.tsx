"use client";

import { CircleStop } from "lucide-react";
import { useRouter } from "next/navigation";
import { type ReactNode, useTransition } from "react";
import { Needs } from "../accounts/access.tsx";
import { useRequest } from "../live/use-request.ts";
import { Button } from "../ui/button.tsx";
import { ProblemNotice } from "../ui/notice.tsx";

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
