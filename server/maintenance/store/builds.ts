import { Problem } from "../../platform/model/problem.ts";
import { toJson } from "../../platform/store/columns.ts";
import type { Queries } from "../../platform/store/store.ts";
import type { IndexChanges } from "../../snapshots/recording/events.ts";
import type { BuildOrder, Operation, OperationSummary } from "../model/operation.ts";
import { auditOperation, getOperation, UNFINISHED } from "./operations.ts";

// A build is the one operation whose index does not exist when it is queued. Its row names the table instead.

export async function readAdvisedTable(
  db: Queries,
  tableId: number,
  advisedAt: Date,
): Promise<{ isWatched: boolean; tableBytes: number | null }> {
  const measured = await db.tableMeasurement.findFirst({
    where: { tableId, measuredAt: { lte: advisedAt } },
    orderBy: { measuredAt: "desc" },
  });
  return {
    isWatched: (await db.table.count({ where: { id: tableId, database: { isWatched: true } } })) > 0,
    tableBytes: measured && Number(measured.sizeBytes) - Number(measured.toastBytes),
  };
}

/** The caller has locked the cluster. */
export async function queueBuild(
  tx: Queries,
  wanted: Pick<OperationSummary, "serverId" | "stopAt" | "actor"> & { tableId: number },
  order: BuildOrder,
): Promise<Operation> {
  const twin = await tx.operation.findFirst({
    where: { tableId: wanted.tableId, ...UNFINISHED },
    select: { id: true },
  });
  if (twin)
    throw new Problem(
      "conflict",
      `Operation ${twin.id} builds an index on this table, and is not over yet.`,
      {
        fix: "Wait for it and its clean-up, or cancel it.",
      },
    );
  const fixed = {
    kind: "build",
    status: "queued",
    trigger: "request",
    isDryRun: false,
    queuedAt: new Date(),
  };
  const { id } = await tx.operation.create({ data: { ...wanted, ...fixed, buildOrder: toJson(order) } });
  const operation = await getOperation(tx, id);
  await auditOperation(tx, operation, { outcome: "requested" });
  return operation;
}

/** Gives each build its index, once a listing has shown that. */
export async function linkBuilds(tx: Queries, { changes }: IndexChanges): Promise<void> {
  const ids = changes.flatMap(({ indexId, change }) => (change === "created" ? indexId : []));
  if (ids.length === 0) return;
  await tx.$executeRaw`
    UPDATE operations o SET index_id = i.id FROM indexes i
    WHERE i.id = ANY (${ids}::int[]) AND o.index_id IS NULL AND o.table_id = i.table_id
      AND o.build_order ->> 'quotedName' = i.structure::json ->> 'quotedName'
      AND EXISTS (SELECT FROM json_array_elements(o.preview -> 'steps') AS step
        WHERE step ->> 'quotedName' = o.build_order ->> 'quotedName' AND (step ->> 'status' = 'running' OR json_typeof(step -> 'after') = 'object'))`;
}
