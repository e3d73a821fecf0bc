import type { OperationKind } from "../findings/model.ts";
import { formatSpan } from "../platform/format/times.ts";
import type { OperationStatus, OtherSession } from "./model/operation.ts";

export const OPERATION_KIND_LABELS: Record<OperationKind, string> = {
  rebuild: "Rebuild",
  vacuum: "VACUUM",
  "clean-pending-list": "Pending list clean-up",
  summarize: "Summarization",
};

export const OPERATION_STATUS_LABELS: Record<OperationStatus, string> = {
  queued: "Queued",
  running: "Running",
  succeeded: "Succeeded",
  refused: "Refused",
  stopped: "Stopped by a guard",
  cancelled: "Cancelled",
  failed: "Failed",
  reported: "Dry run",
};

/** "session 4711 (app, psql, idle in transaction; open for 5 min)". */
export function describeSession({ pid, description, transactionMs }: OtherSession): string {
  const age = transactionMs === null ? "" : `open for ${formatSpan(transactionMs)}`;
  const details = [description, age].filter(Boolean).join("; ");
  return `${pid === null ? "a prepared transaction" : `session ${pid}`}${details && ` (${details})`}`;
}
