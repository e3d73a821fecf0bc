"use client";

import { Play } from "lucide-react";
import type { ReactNode } from "react";
import type { DemoStatus } from "@/server/demo/model.ts";
import { Needs } from "../accounts/access.tsx";
import { Button, ButtonLink } from "../ui/button.tsx";
import { PANEL } from "../ui/card.tsx";
import { describeStart, StartFailure } from "./demo-start.tsx";
import { useDemo } from "./use-demo.ts";

/** Offers the demo where the welcome page no longer does. */
export function DemoOffer({ demo }: { demo: DemoStatus }): ReactNode {
  const { status, busy, problem, start } = useDemo(demo);
  const isRunning = status.state === "running";
  const offer = busy
    ? describeStart(status)
    : "The demo runs a local PostgreSQL 18 with bloat to find, and times scans with streaming on and off.";
  return (
    <Needs role="admin">
      <section aria-label="Demo" className={`${PANEL} flex flex-col gap-3 px-4 py-3`}>
        <div className="flex flex-wrap items-center gap-x-6 gap-y-2">
          <p role="status" className="wrap-anywhere grow basis-56 text-muted text-sm">
            {isRunning ? "The demo is running." : offer}
          </p>
          {isRunning ? (
            <ButtonLink href={`/servers/${status.serverId}`}>Open the demo</ButtonLink>
          ) : (
            <Button icon={<Play />} busy={busy} onClick={start}>
              Start the demo
            </Button>
          )}
        </div>
        <StartFailure {...{ status, busy, problem }} />
      </section>
    </Needs>
  );
}
