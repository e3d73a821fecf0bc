"use client";

import { Split } from "lucide-react";
import { useRouter } from "next/navigation";
import type { ReactNode } from "react";
import { useRequest } from "@/components/live/use-request.ts";
import { Button } from "@/components/ui/button.tsx";
import { Confirm } from "@/components/ui/confirm.tsx";
import { InlineProblem } from "@/components/ui/notice.tsx";
import { otherNodes, type Server } from "@/server/fleet/model/server.ts";
import { formatNames } from "@/server/platform/format/quantities.ts";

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

export function SplitServer({ server }: { server: Server }): ReactNode {
  const router = useRouter();
  const { send, pending, problem } = useRequest();
  const others = otherNodes(server).map(({ name }) => name);
  async function split(): Promise<boolean> {
    const { value } = await send("POST", `/servers/${server.id}/split`);
    if (value) router.refresh();
    return value !== null;
  }
  return (
    <Confirm
      trigger={<Button icon={<Split />}>Split off this server</Button>}
      title={`Split off ${server.name}?`}
      confirmLabel="Split off"
      onConfirm={split}
      {...{ pending, problem }}
    >
      This is for a restored copy that has a life of its own. It starts with an empty history, and the usage
      that it counted is deleted. The history so far stays with {formatNames(others, 3)}. This cannot be
      undone. Nothing changes on the server itself.
    </Confirm>
  );
}
