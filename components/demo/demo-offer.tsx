"use client";

import { Play } from "lucide-react";
import type { ReactNode } from "react";
import type { DemoStatus } from "@/server/demo/model.ts";
import { Needs } from "../accounts/access.tsx";
import { Button, ButtonLink } from "../ui/button.tsx";
import { PANEL } from "../ui/card.tsx";
import { Notice, ProblemNotice } from "../ui/notice.tsx";
import { useDemo } from "./use-demo.ts";

/** Offers the demo where the welcome page no longer does. */
export function DemoOffer({ demo }: { demo: DemoStatus }): ReactNode {
  const { status, busy, problem, start } = useDemo(demo);
  const isRunning = status.state === "running";
  const offer = busy
    ? (status.state === "starting" && status.message) || "Starting the demo…"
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
        <ProblemNotice problem={problem} />
        {!busy && status.state === "failed" && (
          <Notice tone="danger" role="alert" title="The demo could not start">
            {status.message}
          </Notice>
        )}
      </section>
    </Needs>
  );
}
