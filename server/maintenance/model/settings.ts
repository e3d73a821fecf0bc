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
  /** It neither starts nor goes on while a standby is further behind than either of these. */
  maxLagBytes: bytes.nullable().default(1024 * MB),
  maxLagSeconds: seconds.nullable().default(60),
  /** Patterns for the `application_name` of standbys that lag on purpose. */
  ignoredStandbys: patterns.default([]),
  /** It stops when another session has waited for it this long. */
  maxBlockingSeconds: seconds.default(2),
  /** It stops when it has held the xmin horizon in one place this long. */
  maxXminSeconds: seconds.nullable().default(1800),
  /** It stops when it has waited for one lock or transaction this long. */
  maxWaitSeconds: seconds.default(300),
  /** It does not start if it would wait for a transaction that is already this old. */
  maxTransactionSeconds: seconds.nullable().default(60),
  /** It does not start if a slot or the archiver would then hold more WAL than this. */
  maxRetainedWalBytes: bytes.nullable().default(4096 * MB),
  /** What must stay free, where free disk can be seen. */
  minFreeBytes: bytes.default(512 * MB),
  /** It rebuilds no index or partition that is larger. Where free disk cannot be seen, a policy needs this. */
  maxIndexBytes: bytes.nullable().default(null),
  /** For each statement. The server enforces it, also if Leafwatch has died. */
  timeLimitSeconds: seconds.default(6 * 3600),
});
export type Limits = z.output<typeof limitsInput>;

export const DEFAULT_LIMITS: Limits = limitsInput.parse({});

export const policyInput = z.strictObject({
  /** Previews and reports what it would rebuild, and changes nothing. */
  dryRun: z.boolean().default(true),
  /** A rebuild must give back both, beyond its margin. */
  minGainPercent: gainPercent.default(40),
  minGainBytes: bytes.default(100 * MB),
  window: hoursInput,
  /** After a rebuild of the same index, by anyone, or an attempt that did not finish. */
  coolDownDays: z.number("Give a number of days.").min(0, "Give 0 or more days.").max(3650).default(10),
  maxPerWindow: z.int("Give a whole number.").min(1, "Allow at least 1.").max(1000).default(3),
  /** Primary keys count as unique. Rebuilding one can fail an application's INSERT … ON CONFLICT. */
  includeUnique: z.boolean().default(false),
  /** Patterns for NAME, SCHEMA.NAME or DATABASE.SCHEMA.NAME of an index, its table or its partitioned parent. */
  exclude: patterns.default([]),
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
  /** The indexes past its thresholds, in the order of their turns: the largest 200 gains, and any other within the cap. */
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
