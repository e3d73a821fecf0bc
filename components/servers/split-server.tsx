"use client";

import { Split } from "lucide-react";
import { useRouter } from "next/navigation";
import type { ReactNode } from "react";
import { otherNodes, type Server } from "@/server/fleet/model/server.ts";
import { formatNames } from "@/server/platform/format/quantities.ts";
import { useRequest } from "../live/use-request.ts";
import { Button } from "../ui/button.tsx";
import { Confirm } from "../ui/confirm.tsx";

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
