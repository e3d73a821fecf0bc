import { formatSubject } from "../../findings/format.ts";
import { OPERATION_KIND_LABELS, OPERATION_STATUS_LABELS } from "../../maintenance/format.ts";
import type { OperationSummary } from "../../maintenance/model/operation.ts";
import type { OperationEvent } from "../../maintenance/storing-sink.ts";
import { formatBytes } from "../../platform/format/quantities.ts";
import type { Queries } from "../../platform/store/store.ts";
import type { AlertEvent } from "../model/alert.ts";
import { raiseAlerts } from "../raise.ts";

type Words = Pick<AlertEvent, "kind" | "severity" | "isResolved" | "title"> & { summary: string };

function describeEnding(operation: OperationSummary, target: string): Words {
  const { kind, status, reason, cleanUp, predictedBytes, reclaimedBytes, trigger, actor } = operation;
  const needsCare =
    ["failed", "stopped", "refused"].includes(status) || (cleanUp && cleanUp.status !== "done");
  const sentences = [
    reason,
    reclaimedBytes !== null &&
      `It reclaimed ${formatBytes(reclaimedBytes)} (predicted: ${formatBytes(predictedBytes)}).`,
    cleanUp?.summary,
    trigger === "policy" ? "Requested by the policy." : `Requested by ${actor}.`,
  ];
  return {
    kind: "operation-ended",
    severity: needsCare ? "warning" : "info",
    isResolved: false,
    title: `${OPERATION_KIND_LABELS[kind]} of ${target}: ${OPERATION_STATUS_LABELS[status].toLowerCase()}`,
    summary: sentences.filter(Boolean).join(" "),
  };
}

function describeCleanUp({ cleanUp, kind }: OperationSummary, target: string, hasEnded: boolean): Words {
  const isResolved = hasEnded && cleanUp?.status !== "unsure";
  const state = !hasEnded ? "is pending" : isResolved ? "is done" : "needs your decision";
  return {
    kind: hasEnded ? "clean-up-ended" : "clean-up-pending",
    severity: "warning",
    isResolved,
    title: `Clean-up after the ${kind === "build" ? kind : "rebuild"} of ${target} ${state}`,
    summary: cleanUp?.summary ?? "Nothing was left behind.",
  };
}

/** To be called in the transaction that stores the change. */
export async function alertOperation(
  tx: Queries,
  operation: OperationSummary,
  event: OperationEvent,
): Promise<void> {
  const { id, serverId, indexId, database, schema, name, cleanUp } = operation;
  const target = `${formatSubject(operation)} in ${database}`;
  const { summary, ...words } =
    event === "ended"
      ? describeEnding(operation, target)
      : describeCleanUp(operation, target, event === "clean-up-ended");
  await raiseAlerts(tx, serverId, [
    {
      ...words,
      detail: cleanUp?.statement && cleanUp.status !== "done" ? `Not yet run: ${cleanUp.statement}` : null,
      path: `/operations/${id}`,
      subject: { indexId, database, schema, name, findingId: null, operationId: id, summary },
    },
  ]);
}
