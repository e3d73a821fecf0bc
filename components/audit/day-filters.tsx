"use client";

import clsx from "clsx";
import { useQueryStates } from "nuqs";
import { type ReactNode, useEffect, useState } from "react";
import { useHydrated, useTimeZone } from "../live/clock.tsx";
import { CONTROL } from "../ui/field.tsx";
import { auditView, DAY_RANGE, dayInput } from "./audit-view.ts";

interface DayFieldProps {
  label: string;
  day: string;
  onChange: (day: string) => void;
}

function DayField({ label, day, onChange }: DayFieldProps): ReactNode {
  // While a year is being typed, the field holds such days as 0002-01-31, which are not for the URL.
  const [typed, setTyped] = useState<string | null>(null);
  return (
    <label className="flex items-center gap-2 text-muted text-sm max-sm:w-full">
      <span className="shrink-0 max-sm:w-9">{label}</span>
      <input
        type="date"
        {...DAY_RANGE}
        value={typed ?? day}
        disabled={!useHydrated()}
        onChange={({ target: { value } }) => {
          const isWhole = value === "" || dayInput.safeParse(value).success;
          setTyped(isWhole ? null : value);
          if (isWhole) onChange(value);
        }}
        onBlur={() => setTyped(null)}
        className={clsx(CONTROL, "text-ink sm:w-36")}
      />
    </label>
  );
}

/** The days are the reader's own. The server cannot know their time zone, so the URL carries it. */
export function DayFilters(): ReactNode {
  const [{ from, to, zone }, setView] = useQueryStates(auditView.parameters, { shallow: false });
  const [timeZone, isHydrated] = [useTimeZone(), useHydrated()];
  const wantedZone = from || to ? timeZone : "";
  useEffect(() => {
    if (isHydrated && zone !== wantedZone) setView({ zone: wantedZone });
  }, [isHydrated, zone, wantedZone, setView]);
  const choose = (days: Record<"from" | "to", string>): unknown =>
    setView({ ...days, zone: days.from || days.to ? timeZone : "", page: null });
  return (
    <>
      <DayField label="From" day={from} onChange={(day) => choose({ from: day, to })} />
      <DayField label="To" day={to} onChange={(day) => choose({ from, to: day })} />
    </>
  );
}
