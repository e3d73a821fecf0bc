import { z } from "zod";
import { connectionInput } from "../../platform/connections/model.ts";
import { text } from "../../platform/model/inputs.ts";
import { hoursInput } from "../../platform/model/schedule.ts";

const MB = 1024 * 1024;
const WEEK_SECONDS = 7 * 86_400;

const bytes = z.int("Give a whole number of bytes.").min(0, "Give 0 or more bytes.");
const seconds = z
  .number("Give a number of seconds.")
  .min(0.1, "Allow at least 0.1 seconds.")
  .max(WEEK_SECONDS, "Allow at most a week.");
const patterns = z
  .array(text(300).min(1, "A pattern cannot be empty."))
  .max(200, "Give at most 200 patterns.");

export const gainPercent = z
  .number("Give a percentage.")
  .min(0, "Give 0% or more.")
  .max(100, "Give 100% or less.");

/** Null lifts a limit. */
export const limitsInput = z.strictObject({
  maxLagBytes: bytes
    .nullable()
    .default(1024 * MB)
    .describe("An operation does not start or continue while a standby is further behind than this."),
  maxLagSeconds: seconds
    .nullable()
    .default(60)
    .describe("The same limit in seconds. It also applies to a standby that has disconnected."),
  ignoredStandbys: patterns
    .default([])
    .describe("Patterns for the `application_name` of standbys that lag on purpose."),
  maxBlockingSeconds: seconds
    .default(2)
    .describe("An operation stops when it has blocked another session for this long."),
  maxXminSeconds: seconds
    .nullable()
    .default(1800)
    .describe("An operation stops when it has held back the xmin horizon for this long."),
  maxWaitSeconds: seconds
    .default(300)
    .describe("An operation stops when it has waited this long for one lock or transaction."),
  maxTransactionSeconds: seconds
    .nullable()
    .default(60)
    .describe("An operation does not start if it would wait for a transaction older than this."),
  maxRetainedWalBytes: bytes
    .nullable()
    .default(4096 * MB)
    .describe("An operation does not start if a slot or the archiver would then hold more WAL than this."),
  minFreeBytes: bytes
    .default(512 * MB)
    .describe("The disk space that must stay free, where Leafwatch can see the disk."),
  maxIndexBytes: bytes
    .nullable()
    .default(null)
    .describe("No larger index or partition is rebuilt. A policy needs this where free disk cannot be seen."),
  timeLimitSeconds: seconds
    .default(6 * 3600)
    .describe("The `statement_timeout` of each statement, which holds even if Leafwatch dies."),
});
export type Limits = z.output<typeof limitsInput>;

export const DEFAULT_LIMITS: Limits = limitsInput.parse({});

export const policyInput = z.strictObject({
  dryRun: z
    .boolean()
    .default(true)
    .describe("Previews and reports what the policy would rebuild, and changes nothing."),
  minGainPercent: gainPercent
    .default(40)
    .describe("Bloat must exceed this share of the index's size by more than its margin of error."),
  minGainBytes: bytes.default(100 * MB).describe("Bloat must exceed this many bytes too."),
  window: hoursInput.describe("The hours in which rebuilds may run each day: `from`, `to` and `timeZone`."),
  coolDownDays: z
    .number("Give a number of days.")
    .min(0, "Give 0 or more days.")
    .max(3650)
    .default(10)
    .describe("How long to leave an index alone after anyone has rebuilt it, or tried to."),
  maxPerWindow: z
    .int("Give a whole number.")
    .min(1, "Allow at least 1.")
    .max(1000)
    .default(3)
    .describe("The most rebuilds in one window. Refused ones do not count."),
  includeUnique: z
    .boolean()
    .default(false)
    .describe(
      "Also rebuilds unique indexes and primary keys, which can make an `INSERT … ON CONFLICT` fail.",
    ),
  exclude: patterns
    .default([])
    .describe(
      "Patterns for NAME, SCHEMA.NAME or DATABASE.SCHEMA.NAME of an index, its table or their partitioned parent.",
    ),
});
export type Policy = z.output<typeof policyInput>;

/** All else, such as TLS, is as for monitoring. */
const loginInput = z.strictObject({
  user: text(63).min(1, "Give the role to log in as."),
  /** Absent keeps the stored password, and null removes it. */
  password: connectionInput.shape.password,
  /** The way past a pooler. Null is the server's own. */
  host: text(255).trim().min(1, "Give the server's host name or address.").nullable().default(null),
  port: connectionInput.shape.port.unwrap().nullable().default(null),
});
export type LoginInput = z.output<typeof loginInput>;

export const maintenanceInput = z.strictObject({
  enabled: z.boolean().default(false),
  /** Null uses the monitoring login. */
  login: loginInput.nullable().default(null),
  limits: limitsInput.default(DEFAULT_LIMITS),
  policy: policyInput.nullable().default(null),
});
export type MaintenanceInput = z.output<typeof maintenanceInput>;

/** What Leafwatch may change on one server. */
export interface Maintenance extends Omit<MaintenanceInput, "login"> {
  login: (Omit<LoginInput, "password"> & { hasPassword: boolean }) | null;
}

export interface PolicyChoice {
  indexId: number;
  database: string;
  schema: string;
  name: string;
  sizeBytes: number;
  gainBytes: number;
  /** Null if the policy would rebuild it. */
  skipReason: string | null;
  /** It is not skipped, but `maxPerWindow` leaves it for a later window. */
  isOverCap: boolean;
}

/** What a policy would rebuild, by the stored figures. For a dry run, what it would rebuild if it went live. */
export interface PolicyPlan {
  /** Why it starts nothing now. Null if it may. */
  idleReason: string | null;
  /** Free disk is known to be out of sight, so a policy needs `maxIndexBytes`. */
  needsSizeLimit: boolean;
  /** The window that is open, or the next. */
  window: { opensAt: string; closesAt: string } | null;
  /** The indexes past its thresholds, in rebuild order: the 200 with the most bloat, and any other within the cap. */
  choices: PolicyChoice[];
}

export const pauseInput = z.strictObject({ paused: z.boolean("Give true or false.") });

/** One switch for every server. It stops what runs, and lets nothing start. Clean-ups go on. */
export interface MaintenancePause {
  paused: boolean;
  /** Who last moved the switch, and when. */
  actor: string | null;
  at: string | null;
}
