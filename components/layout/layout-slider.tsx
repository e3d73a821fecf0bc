import type { ReactNode } from "react";
import { formatWallClock } from "@/server/platform/format/times.ts";
import { useHydrated, useTimeZone } from "../live/clock.tsx";

interface LayoutSliderProps {
  count: number;
  position: number;
  at: string;
  onChange: (position: number) => void;
}

export function LayoutSlider({ count, position, at, onChange }: LayoutSliderProps): ReactNode {
  const time = formatWallClock(at, useTimeZone());
  const place = position === count - 1 ? "newest" : `${position + 1} of ${count}`;
  return (
    <div className="flex flex-wrap items-center gap-x-4 border-t px-4 py-2 text-sm">
      <span className="text-muted">Through time</span>
      <input
        type="range"
        aria-label="Through time"
        aria-valuetext={`${time}, ${place}`}
        min={0}
        max={count - 1}
        value={position}
        disabled={!useHydrated()}
        onChange={({ target }) => onChange(target.valueAsNumber)}
        className="h-6 min-w-32 grow accent-accent"
      />
      <span className="w-56 tabular-nums sm:text-right">
        {time} <span className="text-muted">· {place}</span>
      </span>
    </div>
  );
}
