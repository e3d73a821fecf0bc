import type { z } from "zod";
import { idParameter, pageQuery } from "../platform/model/paging.ts";

/** What was done, and how it went. */
export interface AuditedAction {
  /** An operation's kind, or such as "clean-up", "cancel", "change-maintenance" or "pause". */
  action: string;
  /** What it was done to, such as an index's name. */
  subject: string | null;
  /** The SQL that was sent to a watched server. */
  statement: string | null;
  /** "requested", "started", "pending", or how it ended, as in an operation's status. */
  outcome: string;
  detail: string | null;
}

/** It outlives its server and its operation. */
export interface AuditEntry extends AuditedAction {
  id: number;
  at: string;
  /** A user, or "policy". */
  actor: string;
  serverId: number | null;
  serverName: string | null;
  operationId: number | null;
}

/** Newest first. */
export const auditQuery = pageQuery.extend({
  serverId: idParameter.optional(),
  operationId: idParameter.optional(),
});
export type AuditQuery = z.output<typeof auditQuery>;
