"use client";

import { useRouter } from "next/navigation";
import type { ReactNode } from "react";
import { InlineProblem } from "@/components/ui/notice.tsx";
import type { Server } from "@/server/fleet/model/server.ts";
import { useRequest } from "../live/use-request.ts";
import { Button } from "../ui/button.tsx";

export function PreferNode({ server: { id, preferredForScans } }: { server: Server }): ReactNode {
  const router = useRouter();
  const { send, pending, problem } = useRequest();
  async function toggle(): Promise<void> {
    if ((await send("PATCH", `/servers/${id}`, { preferredForScans: !preferredForScans })).value)
      router.refresh();
  }
  return (
    <>
      <InlineProblem problem={problem} />
      <Button busy={pending} onClick={toggle}>
        {preferredForScans ? "Stop preferring this node" : "Prefer this node for scans"}
      </Button>
    </>
  );
}
