import { parseAsInteger, parseAsStringLiteral } from "nuqs/server";
import { FASTEST_MS, SLOWEST_MS } from "@/components/live/refresh-interval.ts";
import { pageParameter } from "@/components/ui/paging.ts";
import { defineView, type ViewOf } from "@/components/ui/view.ts";
import { INDEX_OPERATION_KINDS, type IndexOperationKind, OPERATION_KINDS } from "@/server/findings/model.ts";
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

export interface IndexTarget {
  indexId: number;
  kind: IndexOperationKind;
  /** The finding or the earlier operation whose partitions it is limited to. */
  finding?: number | null;
  operation?: number | null;
}

export type PreviewTarget = IndexTarget | { suggestionId: number; kind: "build" };

/** The same in a page's address and in the API's. */
export const targetPath = (target: PreviewTarget): string =>
  target.kind === "build" ? `/suggestions/${target.suggestionId}` : `/indexes/${target.indexId}`;

/** The maintenance settings take `index` or `suggestion` too, to lead back to the preview that they were opened from. */
export const previewView = defineView({
  index: parseAsInteger,
  suggestion: parseAsInteger,
  kind: parseAsStringLiteral(INDEX_OPERATION_KINDS).withDefault("rebuild"),
  finding: parseAsInteger,
  operation: parseAsInteger,
});

export function previewHref(target: PreviewTarget): string {
  const path = `${targetPath(target)}/preview`;
  if (target.kind === "build") return path;
  const { kind, finding = null, operation = null } = target;
  return previewView.href(path, { kind, finding, operation });
}

export const maintenanceHref = (serverId: number, from?: PreviewTarget | null): string =>
  previewView.href(
    `/servers/${serverId}/maintenance`,
    from?.kind === "build" ? { suggestion: from.suggestionId } : { ...from, index: from?.indexId },
  );

/** A build leads to its table until a snapshot has seen its index. */
export const subjectHref = ({ indexId, tableId }: OperationSummary): string =>
  indexId === null ? `/tables/${tableId}` : `/indexes/${indexId}`;

export function operationsIntervalMs(operations: OperationSummary[]): number {
  if (operations.some(isUnderWay)) return FASTEST_MS;
  const isSettling = ({ cleanUp, status, indexId }: OperationSummary): boolean =>
    cleanUp?.status === "pending" || (status === "succeeded" && indexId === null);
  return operations.some(isSettling) ? 2 * FASTEST_MS : SLOWEST_MS;
}
