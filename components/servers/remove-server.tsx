"use client";

import { Trash2 } from "lucide-react";
import type { ReactNode } from "react";
import { otherNodes, type Server } from "@/server/fleet/model/server.ts";
import { formatNames } from "@/server/platform/format/quantities.ts";
import { useRequest } from "../live/use-request.ts";
import { Button } from "../ui/button.tsx";
import { Confirm } from "../ui/confirm.tsx";

export function RemoveServer({ server }: { server: Server }): ReactNode {
  const { send, pending, problem } = useRequest();
  const heirs = otherNodes(server).map(({ name }) => name);
  async function remove(): Promise<boolean> {
    // A full load, since the router would keep the deleted pages for the Back button.
    if (!(await send("DELETE", `/servers/${server.id}`)).problem) location.replace("/");
    return false;
  }
  return (
    <Confirm
      trigger={<Button icon={<Trash2 />}>Remove</Button>}
      title={`Remove ${server.name}?`}
      confirmLabel={heirs.length > 0 ? "Remove server" : "Remove server and history"}
      onConfirm={remove}
      {...{ pending, problem }}
    >
      {heirs.length > 0
        ? `Its runs and the usage that it counted go too. The indexes' history stays with ${formatNames(heirs, 3)}.`
        : "Its history goes too: every measurement, timing and run."}{" "}
      This cannot be undone.{" "}
      {server.isDemo
        ? "The demo's PostgreSQL is stopped and deleted."
        : "Nothing changes on the server itself."}
    </Confirm>
  );
}
