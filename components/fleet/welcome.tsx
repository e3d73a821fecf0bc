"use client";

import { ChartSpline, Play, Plus, ScanSearch, Timer } from "lucide-react";
import type { ReactNode } from "react";
import type { DemoStatus } from "@/server/demo/model.ts";
import { Needs } from "../accounts/access.tsx";
import { describeStart, StartFailure } from "../demo/demo-start.tsx";
import { useDemo } from "../demo/use-demo.ts";
import { LiveRefresh } from "../live/live-refresh.tsx";
import { Logo } from "../shell/logo.tsx";
import { Button, ButtonLink } from "../ui/button.tsx";
import { PANEL } from "../ui/card.tsx";

const ABILITIES = [
  {
    Icon: ScanSearch,
    title: "Measure every index",
    text: "Scheduled snapshots record size, leaf density and fragmentation from the pages themselves.",
  },
  {
    Icon: ChartSpline,
    title: "Know what to do",
    text: "Each finding names its cause, the statement that fixes it and its lock. A forecast says whether a rebuild will last.",
  },
  {
    Icon: Timer,
    title: "Time streaming reads",
    text: "Scans with streaming on and off show the speed-up on your own hardware.",
  },
];

function Abilities(): ReactNode {
  return (
    <ul className={`${PANEL} mt-6 grid text-left max-md:divide-y md:grid-cols-3 md:divide-x`}>
      {ABILITIES.map(({ Icon, title, text }) => (
        <li key={title} className="p-5">
          <Icon className="size-5 text-muted" strokeWidth={1.75} aria-hidden />
          <h2 className="mt-3 font-semibold">{title}</h2>
          <p className="mt-1 text-muted text-sm">{text}</p>
        </li>
      ))}
    </ul>
  );
}

export function Welcome({ demo }: { demo: DemoStatus }): ReactNode {
  const { status, busy, problem, start } = useDemo(demo);
  return (
    <div className="mx-auto flex max-w-4xl flex-col items-center py-6 text-center sm:py-16">
      <Logo className="size-12" />
      <h1 className="mt-6 text-balance font-semibold text-3xl tracking-tight sm:text-4xl">
        See how your PostgreSQL indexes age
      </h1>
      <p className="mt-3 max-w-xl text-balance text-[16px] text-muted leading-relaxed">
        Leafwatch scans your indexes on a schedule, and charts how full, how fragmented and how large they
        become.
      </p>
      <Needs
        role="admin"
        otherwise={<p className="mt-7 font-medium">Nothing is watched yet. Ask an admin to add a server.</p>}
      >
        <div className="mt-7 flex gap-3 *:h-9 *:px-4">
          <ButtonLink variant="primary" icon={<Plus />} href="/servers/new">
            Add a server
          </ButtonLink>
          <Button icon={<Play />} busy={busy} onClick={start}>
            Start the demo
          </Button>
        </div>
        <p role="status" className="my-3 min-h-10 max-w-md text-balance text-muted text-sm">
          {busy
            ? describeStart(status)
            : "The demo runs a local PostgreSQL 18 with real faults to find, and indexes that decay as you watch."}
        </p>
      </Needs>
      <StartFailure {...{ status, busy, problem }} />
      <Abilities />
      <LiveRefresh intervalMs={5000} />
    </div>
  );
}
