import { z } from "zod";
import { text } from "../platform/model/inputs.ts";
import { idParameter, pageQuery } from "../platform/model/paging.ts";
import { timeZoneInput } from "../platform/model/schedule.ts";
import { instant } from "../platform/model/time.ts";

/** Only admins see these. */
export const ACCOUNT_ACTIONS = [
  "sign-in",
  "failed-sign-in",
  "change-password",
  "add-user",
  "change-user",
  "remove-user",
  "add-token",
  "revoke-token",
] as const;

export const AUDIT_ACTIONS = [
  "add-server",
  "change-server",
  "split-server",
  "remove-server",
  "change-thresholds",
  "change-search-settings",
  "snooze-findings",
  "dismiss-findings",
  "restore-findings",
  "change-maintenance",
  "pause",
  "resume",
  "rebuild",
  "vacuum",
  "clean-pending-list",
  "trial-build",
  "summarize",
  "build",
  "cancel",
  "end-backend",
  "clean-up",
  "conclude",
  "add-channel",
  "change-channel",
  "remove-channel",
  "discard-messages",
  "add-silence",
  "end-silence",
  "change-alert-settings",
  "change-retention",
  "rotate-key",
  "forget-secrets",
  ...ACCOUNT_ACTIONS,
] as const;
export type AuditAction = (typeof AUDIT_ACTIONS)[number];

/** What was done, and how it went. */
export interface AuditedAction {
  action: AuditAction;
  /** What it was done to, such as an index's name. For failed sign-ins, the addresses that they came from. */
  subject: string | null;
  /** The SQL that was sent to a watched server. */
  statement: string | null;
  /** "requested", "started", "pending", or how it ended, as in an operation's status. */
  outcome: string;
  detail: string | null;
}

/** Values are as the API gives them. For a secret or a certificate, they only say whether there is one. */
export interface SettingChange {
  /** Its path in the API, such as "limits.maxLagSeconds". */
  setting: string;
  from?: unknown;
  to: unknown;
  /** For a threshold: the value that applies while it is null. */
  inherited?: number;
}

/** It outlives its server and its operation. */
export interface AuditEntry extends Omit<AuditedAction, "action"> {
  id: number;
  at: string;
  /** A user, "local", "policy", or "unknown" for a failed sign-in to no account. */
  actor: string;
  /** An operation's kind, or such as "clean-up", "cancel", "change-maintenance" or "pause". */
  action: string;
  serverId: number | null;
  serverName: string | null;
  operationId: number | null;
  /** Null if the action changes no setting, and in entries that Leafwatch 0.1.0 wrote. */
  changes: SettingChange[] | null;
  /** How many failed sign-ins the entry stands for. 1 for every other action. */
  count: number;
  /** The entry in words, with times in the time zone that was asked for. */
  summary: string;
}

/** What the entries that the reader may see can be filtered by. */
export interface AuditChoices {
  actors: string[];
  actions: AuditAction[];
}

export const actorInput = text(400).min(1, "Give a user's email address.");

/** Newest first. */
export const auditQuery = pageQuery.extend({
  serverId: idParameter.optional(),
  operationId: idParameter.optional(),
  /** A user's address also finds what their tokens did. */
  actor: actorInput.optional(),
  action: z.enum(AUDIT_ACTIONS).optional(),
  from: instant.optional(),
  to: instant.optional(),
  /** For the times in `summary`. The default is UTC. */
  timeZone: timeZoneInput.optional(),
});
export type AuditQuery = z.output<typeof auditQuery>;
