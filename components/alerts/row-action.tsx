"use client";

import type { ReactNode } from "react";
import { InlineProblem } from "@/components/ui/notice.tsx";
import { useRequest } from "../live/use-request.ts";
import { Button } from "../ui/button.tsx";

interface RowActionProps {
  method: "POST" | "DELETE";
  path: string;
  label: string;
}

/** A button that makes one request, and then shows the page as it has become. */
export function RowAction({ method, path, label }: RowActionProps): ReactNode {
  const { sendAndRefresh, pending, problem } = useRequest();
  return (
    <div className="flex flex-col items-end">
      <Button busy={pending} onClick={() => sendAndRefresh(method, path)}>
        {label}
      </Button>
      <InlineProblem problem={problem} />
    </div>
  );
}
