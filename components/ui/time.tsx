"use client";

import type { ReactNode } from "react";
import { formatAge, formatDue, formatWallClock } from "@/server/platform/format/times.ts";
import { useNowMs, useTimeZone } from "../live/clock.tsx";

function Time({ at, children }: { at: string; children?: ReactNode }): ReactNode {
  const timeZone = useTimeZone();
  const wallClock = formatWallClock(at, timeZone);
  return (
    <time dateTime={at} title={`${wallClock} ${timeZone}`} className="whitespace-nowrap tabular-nums">
      {children ?? wallClock}
    </time>
  );
}

export function Instant({ at }: { at: string }): ReactNode {
  return <Time at={at} />;
}

export function Age({ at }: { at: string }): ReactNode {
  return <Time at={at}>{formatAge(at, useNowMs())}</Time>;
}

export function Due({ at }: { at: string }): ReactNode {
  return <Time at={at}>{formatDue(at, useNowMs())}</Time>;
}

export function TimeZoneName(): ReactNode {
  return useTimeZone();
}
