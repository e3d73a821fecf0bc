"use client";

import type { ReactNode } from "react";
import { useRequest } from "../live/use-request.ts";

export function CancelRun({ runId }: { runId: number }): ReactNode {
  const { sendAndRefresh, pending, problem } = useRequest();
  const cancel = (): unknown => sendAndRefresh("POST", `/runs/${runId}/cancel`);
  return (
    <button type="button" onClick={cancel} disabled={pending} className="link shrink-0 text-muted">
      {problem ? `${problem.message} Try again` : "Cancel run"}
    </button>
  );
}
