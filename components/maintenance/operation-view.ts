import { parseAsInteger, parseAsStringLiteral } from "nuqs/server";
import { FASTEST_MS, SLOWEST_MS } from "@/components/live/refresh-interval.ts";
import { pageParameter } from "@/components/ui/paging.ts";
import { defineView, type ViewOf } from "@/components/ui/view.ts";
import { OPERATION_KINDS, type OperationKind } from "@/server/findings/model.ts";
import {
  isUnderWay,
  OPERATION_STATUSES,
  type OperationSummary,
} from "@/server/maintenance/model/operation.ts";

export const operationView = defineView({
  server: parseAsInteger,
  index: parseAsInteger,
  kind: parseAsStringLiteral(OPERATION_KINDS),
  status: parseAsStringLiteral([...OPERATION_STATUSES, "unfinished"]),
  page: pageParameter,
});
export type OperationView = ViewOf<typeof operationView>;

export const operationsHref = (view: Partial<OperationView>): string =>
  operationView.href("/operations", view);

/** On one operation's page: the step that is compared, from 1, and the page of its audit entries. */
export const stepView = defineView({ step: parseAsInteger, page: pageParameter });
export type StepView = ViewOf<typeof stepView>;

export const operationHref = (id: number, view: Partial<StepView> = {}): string =>
  stepView.href(`/operations/${id}`, view);

export interface PreviewTarget {
  indexId: number;
  kind: OperationKind;
  /** The finding or the earlier operation whose partitions it is limited to. */
  finding?: number | null;
  operation?: number | null;
}

/** The maintenance settings take `index` too, to lead back to the preview that they were opened from. */
export const previewView = defineView({
  index: parseAsInteger,
  kind: parseAsStringLiteral(OPERATION_KINDS).withDefault("rebuild"),
  finding: parseAsInteger,
  operation: parseAsInteger,
});
export const previewHref = ({ indexId, ...target }: PreviewTarget): string =>
  previewView.href(`/indexes/${indexId}/preview`, target);
export const maintenanceHref = (serverId: number, from?: PreviewTarget): string =>
  previewView.href(`/servers/${serverId}/maintenance`, { ...from, index: from?.indexId });

export function operationsIntervalMs(operations: OperationSummary[]): number {
  if (operations.some(isUnderWay)) return FASTEST_MS;
  return operations.some(({ cleanUp }) => cleanUp?.status === "pending") ? 2 * FASTEST_MS : SLOWEST_MS;
}
