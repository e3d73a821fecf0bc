import { z } from "zod";
import { connectionInput } from "../../platform/connections/model.ts";
import { intactText, tagsInput } from "../../platform/model/inputs.ts";
import { matchesPattern } from "../../platform/model/patterns.ts";
import { type Schedule, scheduleInput } from "../../platform/model/schedule.ts";
import { budgetInput, DEFAULT_BUDGET } from "./budget.ts";

const patterns = z
  .array(intactText(200).min(1, "A pattern cannot be empty."))
  .max(100, "Give at most 100 patterns.");

/** In a pattern, `*` stands for any text and `?` for one character. Letter case matters. */
export const databaseFilterInput = z.strictObject({
  include: patterns.min(1, "Give at least one pattern, or * for every database.").default(["*"]),
  exclude: patterns.default([]),
});
export type DatabaseFilter = z.output<typeof databaseFilterInput>;

export const ALL_DATABASES: DatabaseFilter = databaseFilterInput.parse({});

export function isIncluded({ include, exclude }: DatabaseFilter, name: string): boolean {
  const matches = (pattern: string): boolean => matchesPattern(pattern, name);
  return include.some(matches) && !exclude.some(matches);
}

export const DEFAULT_SCHEDULE: Schedule = { kind: "interval", seconds: 3600 };
export const DEFAULT_TIMING_MAX_BYTES = 256 * 1024 * 1024;

const name = intactText(100).trim().min(1, "Give the server a name.");
const timingMaxBytes = z.int("Give the size as a whole number of bytes.").min(8192, "Allow at least 8 kB.");

export const newServerInput = z.strictObject({
  name,
  /** Alerts are routed by these. */
  tags: tagsInput.optional(),
  connection: connectionInput,
  schedule: scheduleInput.default(DEFAULT_SCHEDULE),
  /** Null, the default, times indexes only on request. */
  timingSchedule: scheduleInput.nullable().default(null),
  /** A schedule never times an index larger than this. */
  timingMaxBytes: timingMaxBytes.default(DEFAULT_TIMING_MAX_BYTES),
  databases: databaseFilterInput.default(ALL_DATABASES),
  /** Scan this node of its cluster for as long as it answers. Otherwise the primary is scanned. */
  preferredForScans: z.boolean().default(false),
  budget: budgetInput.default(DEFAULT_BUDGET),
  /** Whether scans sample the table, to tell how many entries belong to dead rows. */
  checksDeadRows: z.boolean().default(true),
  paused: z.boolean().default(false),
});
export type NewServer = z.output<typeof newServerInput>;

/** Absent fields keep their value. An object is replaced whole, except for the secrets of `connection`. */
export const serverChangeInput = z
  .strictObject({
    name,
    tags: tagsInput,
    connection: connectionInput,
    schedule: scheduleInput,
    timingSchedule: scheduleInput.nullable(),
    timingMaxBytes,
    databases: databaseFilterInput,
    preferredForScans: z.boolean(),
    budget: budgetInput,
    checksDeadRows: z.boolean(),
    paused: z.boolean(),
  })
  .partial();
export type ServerChange = z.output<typeof serverChangeInput>;

export const connectionTestInput = z.strictObject({
  connection: connectionInput,
  /** While editing: borrow this server's stored password if none is given and the address is the same. */
  serverId: z.int32().positive().optional(),
});
export type ConnectionTestRequest = z.output<typeof connectionTestInput>;
