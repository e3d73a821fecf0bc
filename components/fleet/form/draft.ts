import { commaSeparated, decimal, patternsOf, patternsText } from "@/components/forms/typed-values.ts";
import {
  ALL_DATABASES,
  type DatabaseFilter,
  DEFAULT_BUDGET,
  DEFAULT_SCHEDULE,
  DEFAULT_TIMING_MAX_BYTES,
  type NewServer,
  type ServerChange,
} from "@/server/clusters/model.ts";
import type { Server } from "@/server/fleet/model/server.ts";
import { type IntervalUnit, splitInterval, UNIT_SECONDS } from "@/server/platform/format/times.ts";
import type { Schedule } from "@/server/platform/model/schedule.ts";
import { type BudgetDraft, budgetDraft, budgetOf } from "./budget-draft.ts";
import { type ConnectionDraft, connectionDraft, connectionOf } from "./connection-draft.ts";

/** Holds both kinds, so that switching between them loses nothing. */
export interface ScheduleDraft {
  kind: Schedule["kind"];
  count: string;
  unit: IntervalUnit;
  expression: string;
  timeZone: string;
}

/** The form as typed. The API judges it, so that its rules live in one place. */
export interface Draft {
  name: string;
  /** Separated by commas. */
  tags: string;
  connection: ConnectionDraft;
  /** A pattern on each line. */
  databases: Record<keyof DatabaseFilter, string>;
  schedule: ScheduleDraft;
  checksDeadRows: boolean;
  budget: BudgetDraft;
  timesOnSchedule: boolean;
  timingSchedule: ScheduleDraft;
  timingMaxMegabytes: string;
  recallsOnSchedule: boolean;
  recallSchedule: ScheduleDraft;
}

const MEGABYTE = 1024 * 1024;
export const DAILY: Schedule = { kind: "interval", seconds: UNIT_SECONDS.day };

export function describeSchedule({ kind, count, unit, expression, timeZone }: ScheduleDraft): string {
  if (kind === "cron") return `${expression} (${timeZone})`;
  return count === "1" ? `Every ${unit}` : `Every ${count} ${unit}s`;
}

export function scheduleDraft(schedule: Schedule): ScheduleDraft {
  const { count, unit } = splitInterval(schedule.kind === "interval" ? schedule.seconds : UNIT_SECONDS.hour);
  const cron = schedule.kind === "cron" ? schedule : { expression: "0 3 * * *", timeZone: "UTC" };
  return { ...cron, kind: schedule.kind, count: String(count), unit };
}

export function draftOf(server: Server | undefined): Draft {
  const { include, exclude } = server?.databases ?? ALL_DATABASES;
  return {
    name: server?.name ?? "",
    tags: server?.tags.join(", ") ?? "",
    connection: connectionDraft(server?.connection),
    databases: { include: patternsText(include), exclude: patternsText(exclude) },
    schedule: scheduleDraft(server?.schedule ?? DEFAULT_SCHEDULE),
    checksDeadRows: server?.checksDeadRows ?? true,
    budget: budgetDraft(server?.budget ?? DEFAULT_BUDGET),
    timesOnSchedule: Boolean(server?.timingSchedule),
    timingSchedule: scheduleDraft(server?.timingSchedule ?? DAILY),
    timingMaxMegabytes: String((server?.timingMaxBytes ?? DEFAULT_TIMING_MAX_BYTES) / MEGABYTE),
    recallsOnSchedule: Boolean(server?.recallSchedule),
    recallSchedule: scheduleDraft(server?.recallSchedule ?? DAILY),
  };
}

export function scheduleOf({ kind, count, unit, expression, timeZone }: ScheduleDraft): Schedule {
  if (kind === "cron") return { kind, expression, timeZone };
  // 1.1 hours is a whole number of seconds, but not in floating point.
  return { kind, seconds: Number((decimal(count) * UNIT_SECONDS[unit]).toFixed(6)) };
}

export function databasesOf({ include, exclude }: Draft["databases"]): DatabaseFilter {
  return { include: patternsOf(include), exclude: patternsOf(exclude) };
}

export function settingsOf(draft: Draft): Partial<Record<keyof NewServer, unknown>> {
  const timingMaxBytes = Math.round(decimal(draft.timingMaxMegabytes) * MEGABYTE);
  return {
    name: draft.name,
    tags: commaSeparated(draft.tags),
    connection: connectionOf(draft.connection),
    databases: databasesOf(draft.databases),
    schedule: scheduleOf(draft.schedule),
    checksDeadRows: draft.checksDeadRows,
    budget: budgetOf(draft.budget),
    ...(draft.timesOnSchedule
      ? { timingSchedule: scheduleOf(draft.timingSchedule), timingMaxBytes }
      : { timingSchedule: null }),
    recallSchedule: draft.recallsOnSchedule ? scheduleOf(draft.recallSchedule) : null,
  };
}

/** Only what was edited, so that a rename does not restart the schedule. */
export function changesOf(draft: Draft, original: Draft): ServerChange {
  const before: Record<string, unknown> = settingsOf(original);
  const changed = Object.entries(settingsOf(draft)).filter(
    ([field, value]) => JSON.stringify(value) !== JSON.stringify(before[field]),
  );
  return Object.fromEntries(changed);
}
