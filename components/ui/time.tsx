"use client";

import type { ReactNode } from "react";
import { formatAge, formatDue, formatWallClock } from "@/server/platform/format/times.ts";
import { useNowMs, useTimeZone } from "../live/clock.tsx";

export function Instant({ at, children }: { at: string; children?: ReactNode }): ReactNode {
  const timeZone = useTimeZone();
  const wallClock = formatWallClock(at, timeZone);
  return (
    <time dateTime={at} title={`${wallClock} ${timeZone}`} className="whitespace-nowrap tabular-nums">
      {children ?? wallClock}
    </time>
  );
}

export function Age({ at }: { at: string }): ReactNode {
  return <Instant at={at}>{formatAge(at, useNowMs())}</Instant>;
}

export function Due({ at }: { at: string }): ReactNode {
  return <Instant at={at}>{formatDue(at, useNowMs())}</Instant>;
}

export function TimeZoneName(): ReactNode {
  return useTimeZone();
}
