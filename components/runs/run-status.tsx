import type { ReactNode } from "react";
import type { Run, RunStatus } from "@/server/runs/model.ts";
import { Status, type Tone } from "../ui/status.tsx";

const STATUSES: Record<RunStatus, { tone: Tone; label: string }> = {
  queued: { tone: "neutral", label: "Queued" },
  running: { tone: "active", label: "Running" },
  succeeded: { tone: "good", label: "Succeeded" },
  partial: { tone: "warning", label: "Partial" },
  failed: { tone: "danger", label: "Failed" },
  cancelled: { tone: "neutral", label: "Cancelled" },
};

export function RunStatusLabel({ run }: { run: Run }): ReactNode {
  const { tone, label } = STATUSES[run.status];
  return <Status tone={tone}>{label}</Status>;
}
