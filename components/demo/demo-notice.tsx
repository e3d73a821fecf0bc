import type { ReactNode } from "react";
import type { DemoStatus } from "@/server/demo/model.ts";
import { Notice } from "../ui/notice.tsx";

/** The demo starts again with Leafwatch, and until it has, its server cannot be reached. */
export function DemoNotice({ demo: { state, message } }: { demo: DemoStatus }): ReactNode {
  if (state === "starting")
    return (
      <Notice tone="neutral" title="The demo is starting">
        {message}
      </Notice>
    );
  if (state === "failed")
    return (
      <Notice tone="danger" title="The demo could not start">
        {message}
      </Notice>
    );
  return null;
}
