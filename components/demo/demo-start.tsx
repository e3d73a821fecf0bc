import type { ReactNode } from "react";
import type { DemoStatus } from "@/server/demo/model.ts";
import { Notice, ProblemNotice } from "../ui/notice.tsx";
import type { useDemo } from "./use-demo.ts";

// What the welcome page and the later offer both say while the demo starts.

export function describeStart(status: DemoStatus): string {
  return (status.state === "starting" && status.message) || "Starting the demo…";
}

export function StartFailure({
  status,
  busy,
  problem,
}: Pick<ReturnType<typeof useDemo>, "status" | "busy" | "problem">): ReactNode {
  return (
    <>
      <ProblemNotice problem={problem} />
      {!busy && status.state === "failed" && (
        <Notice tone="danger" role="alert" title="The demo could not start">
          {status.message}
        </Notice>
      )}
    </>
  );
}
