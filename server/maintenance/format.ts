import { accessMethodOf, buildTraitsOf } from "../catalog/model/access-methods.ts";
import type { OperationKind } from "../findings/model.ts";
import { formatCounted } from "../platform/format/quantities.ts";
import { formatSpan } from "../platform/format/times.ts";
import type {
  OperationPreview,
  OperationStatus,
  OtherSession,
  Step,
  TrialResult,
} from "./model/operation.ts";

export const OPERATION_KIND_LABELS: Record<OperationKind, string> = {
  rebuild: "Rebuild",
  vacuum: "VACUUM",
  "clean-pending-list": "Pending list clean-up",
  "trial-build": "Trial build",
  summarize: "Summarization",
  build: "Build",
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

/** What an expected duration rests on, or why there is none. It starts in lower case. */
export function describeDurationSource(preview: OperationPreview): string {
  const { kind, accessMethod, expectedMs, expectedFrom, learnedFromCount } = preview;
  const noun = ["rebuild", "trial-build", "build"].includes(kind) ? "rebuild" : "statement";
  const ofMethod = accessMethod ? ` of ${accessMethodOf({ accessMethod }).label} indexes` : "";
  if (expectedMs === null) return `no comparable ${noun}${ofMethod} on this server to estimate from`;
  if (expectedFrom === "trial-build") return "based on a trial build";
  const earlier = formatCounted(learnedFromCount, `earlier ${noun}`);
  return `based on ${earlier}${expectedFrom === "index" ? " of this index" : `${ofMethod} on this server`}`;
}

/** Whether a trial build would tell what this preview of a rebuild could not. */
export function wantsTrial({ kind, accessMethod, expectedMs, gainBytes }: OperationPreview): boolean {
  const isOpen = kind === "rebuild" && (expectedMs === null || gainBytes === null);
  return isOpen && accessMethod !== undefined && buildTraitsOf({ accessMethod }).hasTrial;
}

/** Of all the steps together. Null unless each has a result. */
export function trialTotals(
  steps: Step[],
): Pick<
  TrialResult,
  "rebuiltBytes" | "rebuiltMarginBytes" | "expectedMs" | "sampledRows" | "tableRows"
> | null {
  if (steps.length === 0 || steps.some(({ trial }) => !trial)) return null;
  const sum = (field: keyof TrialResult): number =>
    steps.reduce((total, { trial }) => total + (trial?.[field] ?? 0), 0);
  return {
    ...{ rebuiltBytes: sum("rebuiltBytes"), rebuiltMarginBytes: sum("rebuiltMarginBytes") },
    ...{ expectedMs: sum("expectedMs"), sampledRows: sum("sampledRows"), tableRows: sum("tableRows") },
  };
}

/** "session 4711 (app, psql, idle in transaction; open for 5 min)". */
export function describeSession({ pid, description, transactionMs }: OtherSession): string {
  const age = transactionMs === null ? "" : `open for ${formatSpan(transactionMs)}`;
  const details = [description, age].filter(Boolean).join("; ");
  return `${pid === null ? "a prepared transaction" : `session ${pid}`}${details && ` (${details})`}`;
}
