"use client";

import { Pause, Play, Trash2 } from "lucide-react";
import type { ReactNode } from "react";
import { useRequest } from "@/components/live/use-request.ts";
import { Button } from "@/components/ui/button.tsx";
import { ConfirmRequest } from "@/components/ui/confirm.tsx";
import { InlineProblem } from "@/components/ui/notice.tsx";
import { otherNodes, type Server } from "@/server/fleet/model/server.ts";
import { formatNames } from "@/server/platform/format/quantities.ts";

export function PauseServer({ server: { id, paused } }: { server: Server }): ReactNode {
  const { sendAndRefresh, pending, problem } = useRequest();
  return (
    <>
      <InlineProblem problem={problem} />
      <Button
        icon={paused ? <Play /> : <Pause />}
        busy={pending}
        onClick={() => sendAndRefresh("PATCH", `/servers/${id}`, { paused: !paused })}
      >
        {paused ? "Resume" : "Pause"}
      </Button>
    </>
  );
}

export function RemoveServer({ server }: { server: Server }): ReactNode {
  const heirs = otherNodes(server).map(({ name }) => name);
  return (
    <ConfirmRequest
      trigger={<Button icon={<Trash2 />}>Remove</Button>}
      title={`Remove ${server.name}?`}
      confirmLabel={heirs.length > 0 ? "Remove server" : "Remove server and history"}
      method="DELETE"
      path={`/servers/${server.id}`}
      leaveTo="/"
    >
      {heirs.length > 0
        ? `Its runs and its counts of index scans are deleted. The indexes' history stays with ${formatNames(heirs, 3)}.`
        : "Its history goes too: every measurement, timing and run is deleted."}{" "}
      This cannot be undone.{" "}
      {server.isDemo
        ? "The demo's PostgreSQL is stopped and deleted."
        : "Nothing changes on the server itself."}
    </ConfirmRequest>
  );
}
