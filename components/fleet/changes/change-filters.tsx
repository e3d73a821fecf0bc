"use client";

import { useQueryStates } from "nuqs";
import { type FormEvent, type ReactNode, useState } from "react";
import { useHydrated, useTimeZone } from "@/components/live/clock.tsx";
import { Button } from "@/components/ui/button.tsx";
import { TextField } from "@/components/ui/field.tsx";
import type { Named } from "@/components/ui/named.ts";
import { Segmented } from "@/components/ui/segmented.tsx";
import { ServerFilter } from "@/components/ui/url-filters.tsx";
import { formatWallClock } from "@/server/platform/format/times.ts";
import { changeView, type Period, PRESETS } from "./change-view.ts";

const ENDS = [
  { end: "from", label: "From" },
  { end: "to", label: "To" },
] as const;

interface ChangeFiltersProps {
  servers: Named[];
  period: Period;
}

export function ChangeFilters({ servers, period }: ChangeFiltersProps): ReactNode {
  const [view, setView] = useQueryStates(changeView.parameters, { shallow: false });
  const timeZone = useTimeZone();
  const hydrated = useHydrated();
  const [typed, setTyped] = useState<{ from?: string; to?: string }>({});

  async function compare(event: FormEvent): Promise<void> {
    event.preventDefault();
    // The browser reads a time without an offset in the viewer's zone.
    const chosen = (end: "from" | "to"): string => new Date(typed[end] ?? period[end]).toISOString();
    await setView({ from: chosen("from"), to: chosen("to"), range: null, page: 1 });
    setTyped({});
  }

  return (
    <div className="flex flex-wrap items-end gap-x-6 gap-y-3">
      <div className="flex flex-col gap-1.5">
        <span aria-hidden className="font-medium text-sm">
          The last
        </span>
        <Segmented<string>
          label="The last"
          value={view.from || view.to ? "dates" : view.range}
          options={PRESETS}
          onChange={(range) => {
            setTyped({});
            setView({ range: changeView.parameters.range.parse(range), from: null, to: null, page: 1 });
          }}
        />
      </div>
      <form onSubmit={compare} className="flex grow flex-wrap items-end gap-2">
        {ENDS.map(({ end, label }) => (
          <TextField
            key={end}
            label={label}
            type="datetime-local"
            step={1}
            required
            min="1970-01-02T00:00"
            max="9998-12-31T00:00"
            disabled={!hydrated}
            value={typed[end] ?? formatWallClock(period[end], timeZone).replace(" ", "T")}
            onChange={(text) => setTyped({ ...typed, [end]: text })}
          />
        ))}
        <Button type="submit">Compare</Button>
      </form>
      <ServerFilter servers={servers} />
    </div>
  );
}
