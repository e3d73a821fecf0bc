"use client";

import { Trash2 } from "lucide-react";
import type { ReactNode } from "react";
import { useRequest } from "../live/use-request.ts";
import { Button } from "../ui/button.tsx";
import { Confirm } from "../ui/confirm.tsx";

export function RemoveLabRun({ id }: { id: number }): ReactNode {
  const { send, pending, problem } = useRequest();
  async function remove(): Promise<boolean> {
    // A full load, since the router would keep the deleted page for the Back button.
    if (!(await send("DELETE", `/lab-runs/${id}`)).problem) location.replace("/lab");
    return false;
  }
  return (
    <Confirm
      trigger={<Button icon={<Trash2 />}>Remove</Button>}
      title={`Remove lab run ${id}?`}
      confirmLabel="Remove run"
      onConfirm={remove}
      {...{ pending, problem }}
    >
      Its measurements go with it. This cannot be undone, so export them first if you may want them.
    </Confirm>
  );
}
