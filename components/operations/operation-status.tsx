import type { ReactNode } from "react";
import { OPERATION_STATUS_LABELS } from "@/server/maintenance/format.ts";
import type { OperationStatus, OperationSummary } from "@/server/maintenance/model/operation.ts";
import { Status, Tag, type Tone } from "../ui/status.tsx";

export const STATUS_TONES: Record<OperationStatus, Tone> = {
  queued: "neutral",
  running: "active",
  succeeded: "good",
  refused: "warning",
  stopped: "warning",
  cancelled: "neutral",
  failed: "danger",
  reported: "neutral",
};

export function OperationStatusLabel({ operation }: { operation: OperationSummary }): ReactNode {
  const { status, cleanUp } = operation;
  return (
    <span className="flex flex-wrap items-center gap-x-2.5 gap-y-1">
      <Status tone={STATUS_TONES[status]}>{OPERATION_STATUS_LABELS[status]}</Status>
      {cleanUp?.status === "pending" && <Tag warning>clean-up pending</Tag>}
      {cleanUp?.status === "unsure" && <Tag warning>check for a leftover</Tag>}
    </span>
  );
}
