import type { ReactNode } from "react";
import { errorUnder } from "@/components/forms/field-errors.ts";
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

interface ScheduleFieldsProps {
  /** The request field that errors are keyed by. */
  path: "schedule" | "timingSchedule";
  draft: ScheduleDraft;
  errors: Record<string, string>;
  onChange: (change: Partial<ScheduleDraft>) => void;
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

function CronFields({ path, draft, errors, onChange }: ScheduleFieldsProps): ReactNode {
  return (
    <>
      <TextField
        label="Cron expression"
        hint="Minute, hour, day, month, weekday."
        value={draft.expression}
        error={errors[`${path}.expression`]}
        onChange={(expression) => onChange({ expression })}
      />
      <TimeZoneField
        value={draft.timeZone}
        error={errors[`${path}.timeZone`]}
        onChange={(timeZone) => onChange({ timeZone })}
      />
    </>
  );
}

export function ScheduleFields(props: ScheduleFieldsProps): ReactNode {
  const { path, draft, errors, onChange } = props;
  const hasError = Boolean(errorUnder(errors, path));
  return (
    <>
      <Segmented
        label="Kind of schedule"
        value={draft.kind}
        options={KINDS}
        onChange={(kind) => onChange({ kind })}
      />
      <div className="grid grid-cols-2 gap-4">
        {draft.kind === "cron" ? (
          <CronFields {...props} />
        ) : (
          <>
            <TextField
              label="Every"
              inputMode="decimal"
              value={draft.count}
              error={errors[`${path}.seconds`]}
              onChange={(count) => onChange({ count })}
            />
            <SelectField
              label="Unit"
              value={draft.unit}
              options={UNITS}
              onChange={(unit) => onChange({ unit })}
            />
          </>
        )}
      </div>
      {!hasError && <Preview draft={draft} />}
    </>
  );
}
