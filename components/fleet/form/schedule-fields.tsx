import type { ReactNode } from "react";
import { bindFields, errorUnder } from "@/components/forms/bind-fields.ts";
import { TimeZoneField } from "@/components/forms/time-zone-field.tsx";
import { useNowMs, useTimeZone } from "@/components/live/clock.tsx";
import { SelectField, TextField } from "@/components/ui/field.tsx";
import { Segmented } from "@/components/ui/segmented.tsx";
import { formatWallClock, type IntervalUnit, UNIT_SECONDS } from "@/server/platform/format/times.ts";
import { nextTick, type Schedule, scheduleInput } from "@/server/platform/model/schedule.ts";
import { type ScheduleDraft, scheduleOf } from "./draft.ts";

const KINDS = [
  { value: "interval", label: "Interval" },
  { value: "cron", label: "Cron" },
] as const;

const UNITS = (Object.keys(UNIT_SECONDS) as IntervalUnit[]).map((unit) => ({
  value: unit,
  label: `${unit}s`,
}));

interface ScheduleFieldsProps<Path extends string> {
  form: {
    draft: Record<NoInfer<Path>, ScheduleDraft>;
    errors: Record<string, string>;
    edit(change: (whole: Record<NoInfer<Path>, ScheduleDraft>) => object): void;
  };
  /** In the draft and in the request. */
  path: Path;
}

function nextTicks(schedule: Schedule, after: Date, count: number): Date[] {
  const tick = count > 0 ? nextTick(schedule, after) : null;
  return tick ? [tick, ...nextTicks(schedule, tick, count - 1)] : [];
}

function Preview({ draft }: { draft: ScheduleDraft }): ReactNode {
  const now = new Date(useNowMs());
  const localZone = useTimeZone();
  const { data: schedule, error } = scheduleInput.safeParse(scheduleOf(draft));
  if (!schedule) return <p className="text-muted text-xs">{error.issues[0]?.message}</p>;
  const timeZone = schedule.kind === "cron" ? schedule.timeZone : localZone;
  const times = nextTicks(schedule, now, 3).map((tick) => formatWallClock(tick.getTime(), timeZone));
  return (
    <p className="flex flex-wrap gap-x-4 gap-y-1 rounded-lg bg-subtle px-3 py-2 text-xs tabular-nums">
      <span className="text-muted">Next runs ({timeZone})</span>
      {times.map((time) => (
        <span key={time}>{time}</span>
      ))}
    </p>
  );
}

export function ScheduleFields<Path extends string>({ form, path }: ScheduleFieldsProps<Path>): ReactNode {
  const { errors } = form;
  const draft: ScheduleDraft = form.draft[path];
  const edit = (change: Partial<ScheduleDraft>): void =>
    form.edit((whole) => ({ [path]: { ...whole[path], ...change } }));
  const field = bindFields({ draft, errors, edit }, [`${path}.`]);
  const hasError = Boolean(errorUnder(errors, path));
  return (
    <>
      <Segmented
        label="Kind of schedule"
        value={draft.kind}
        options={KINDS}
        onChange={(kind) => edit({ kind })}
      />
      <div className="grid grid-cols-2 gap-4">
        {draft.kind === "cron" ? (
          <>
            <TextField
              label="Cron expression"
              hint="Minute, hour, day, month, weekday."
              {...field("expression")}
            />
            <TimeZoneField {...field("timeZone")} />
          </>
        ) : (
          <>
            <TextField
              label="Every"
              inputMode="decimal"
              {...field("count")}
              error={errors[`${path}.seconds`]}
            />
            <SelectField label="Unit" options={UNITS} {...field("unit")} />
          </>
        )}
      </div>
      {!hasError && <Preview draft={draft} />}
    </>
  );
}
