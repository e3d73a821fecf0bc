"use client";

import { Split } from "lucide-react";
import type { ReactNode } from "react";
import { useRequest } from "@/components/live/use-request.ts";
import { Button } from "@/components/ui/button.tsx";
import { ConfirmRequest } from "@/components/ui/confirm.tsx";
import { InlineProblem } from "@/components/ui/notice.tsx";
import { otherNodes, type Server } from "@/server/fleet/model/server.ts";
import { formatNames } from "@/server/platform/format/quantities.ts";

export function PreferNode({ server: { id, preferredForScans } }: { server: Server }): ReactNode {
  const { sendAndRefresh, pending, problem } = useRequest();
  const toggle = (): unknown =>
    sendAndRefresh("PATCH", `/servers/${id}`, { preferredForScans: !preferredForScans });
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
  const others = otherNodes(server).map(({ name }) => name);
  return (
    <ConfirmRequest
      trigger={<Button icon={<Split />}>Split off this server</Button>}
      title={`Split off ${server.name}?`}
      confirmLabel="Split off"
      method="POST"
      path={`/servers/${server.id}/split`}
    >
      Do this for a restored or promoted copy that no longer follows the cluster. It starts with an empty
      history, and its counts of index scans are deleted. The history so far stays with{" "}
      {formatNames(others, 3)}. This cannot be undone. Nothing changes on the server itself.
    </ConfirmRequest>
  );
}
