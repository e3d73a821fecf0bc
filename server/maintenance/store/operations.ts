import { audit } from "../../audit/store.ts";
import { lockClusters } from "../../clusters/store/locks.ts";
import { unquote } from "../../findings/actions/index-names.ts";
import { splitName } from "../../findings/actions/sql-text.ts";
import type { OperationKind } from "../../findings/model.ts";
import type { WatchedIndex } from "../../indexes/model.ts";
import type { Page } from "../../platform/model/paging.ts";
import { Problem } from "../../platform/model/problem.ts";
import { fromJson, toIso } from "../../platform/store/columns.ts";
import * as Prisma from "../../platform/store/prisma.ts";
import type { Queries } from "../../platform/store/store.ts";
import { type StepTiming, timedAs, timingsOf } from "../builds/duration.ts";
import type {
  BuildOrder,
  Operation,
  OperationPreview,
  OperationQuery,
  OperationRequest,
  OperationSummary,
} from "../model/operation.ts";

// Operations as users ask for them and see them. What a worker does to one is in claims.ts.

const LEARNED_FROM = 20;

const UNDER_WAY: Prisma.OperationWhereInput = { status: { in: ["queued", "running"] } };
export const UNFINISHED: Prisma.OperationWhereInput = { OR: [UNDER_WAY, { intent: { not: Prisma.DbNull } }] };

export function inClusterOf(serverId: number): Prisma.OperationWhereInput {
  return { server: { cluster: { servers: { some: { id: serverId } } } } };
}

const include = {
  server: { select: { name: true } },
  index: { select: { schema: true, name: true, database: { select: { name: true } } } },
  table: { select: { schema: true, database: { select: { name: true } } } },
} as const;

type Row = Prisma.OperationGetPayload<{ include: typeof include; omit: { preview: true } }>;

function subjectOf({
  index,
  table,
  tableId,
  buildOrder,
}: Row): Pick<OperationSummary, "database" | "schema" | "name" | "tableId" | "suggestionId"> {
  const order = fromJson<BuildOrder | null>(buildOrder);
  const { schema = "", database } = index ?? table ?? {};
  return {
    ...{ database: database?.name ?? "", schema },
    name: index?.name ?? unquote(splitName(order?.quotedName ?? "")[1]),
    ...(order && tableId !== null && { tableId, suggestionId: order.suggestionId }),
  };
}

function toSummary(row: Row): OperationSummary {
  const { id, actor, serverId, indexId, minGainPercent, cancelRequested, reason } = row;
  const words = { kind: row.kind, status: row.status, trigger: row.trigger, guard: row.guard };
  return {
    id,
    ...(words as Pick<OperationSummary, keyof typeof words>),
    ...{ reason, actor, serverId, serverName: row.server.name, indexId, ...subjectOf(row) },
    ...{ stopAt: toIso(row.stopAt), minGainPercent },
    ...{
      queuedAt: row.queuedAt.toISOString(),
      startedAt: toIso(row.startedAt),
      finishedAt: toIso(row.finishedAt),
    },
    ...(row.partitions.length > 0 && { partitions: row.partitions }),
    ...{ cancelRequested, progress: fromJson(row.progress), cleanUp: fromJson(row.cleanUp) },
    predictedBytes: row.predictedBytes === null ? null : Number(row.predictedBytes),
    reclaimedBytes: row.reclaimedBytes === null ? null : Number(row.reclaimedBytes),
  };
}

export async function getOperation(db: Queries, id: number): Promise<Operation> {
  const row = await db.operation.findUnique({ where: { id }, include });
  if (!row)
    throw new Problem("not-found", `There is no operation ${id}.`, {
      fix: "Its server may have been removed.",
    });
  return { ...toSummary(row), preview: fromJson(row.preview) };
}

export async function listOperations(db: Queries, query: OperationQuery): Promise<Page<OperationSummary>> {
  const { serverId, indexId, kind, status, limit, offset } = query;
  const where: Prisma.OperationWhereInput = {
    kind,
    ...(serverId !== undefined && inClusterOf(serverId)),
    ...(indexId !== undefined && { index: { OR: [{ id: indexId }, { parentId: indexId }] } }),
    ...(status === "unfinished" ? UNFINISHED : { status }),
  };
  const total = await db.operation.count({ where });
  // Most pages find none, and Prisma would still send a statement for each relation.
  if (total === 0) return { items: [], total, limit, offset };
  const page = { orderBy: { id: "desc" }, take: limit, skip: offset } as const;
  const rows = await db.operation.findMany({ where, include, omit: { preview: true }, ...page });
  return { items: rows.map(toSummary), total, limit, offset };
}

export function auditOperation(
  tx: Queries,
  { id, serverId, actor, kind, database, schema, name }: OperationSummary,
  entry: Pick<Parameters<typeof audit>[1], "outcome"> & Partial<Parameters<typeof audit>[1]>,
): Promise<void> {
  const subject = `${entry.subject ?? `${schema}.${name}`} in ${database}`;
  return audit(tx, { operationId: id, serverId, actor, action: kind, ...entry, subject });
}

export type NewOperation = OperationRequest &
  Pick<OperationSummary, "serverId" | "trigger" | "actor"> & { indexId: number; isDryRun: boolean };

/** Refuses a second operation of the same kind on an index, so that a second click does not rebuild twice. */
export async function queueOperation(tx: Queries, wanted: NewOperation): Promise<Operation> {
  await lockClusters(tx, wanted.serverId);
  const { indexId, kind } = wanted;
  const { parentId } = await tx.index.findUniqueOrThrow({
    where: { id: indexId },
    select: { parentId: true },
  });
  const index = { OR: [{ id: { in: [indexId, parentId ?? indexId] } }, { parentId: indexId }] };
  const twin = await tx.operation.findFirst({ where: { kind, index, ...UNFINISHED }, select: { id: true } });
  if (twin)
    throw new Problem("conflict", `Operation ${twin.id} on this index is not over yet.`, {
      fix: "Wait for it and its clean-up, or cancel it.",
    });
  const { id } = await tx.operation.create({ data: { ...wanted, status: "queued", queuedAt: new Date() } });
  const operation = await getOperation(tx, id);
  await auditOperation(tx, operation, { outcome: "requested" });
  return operation;
}

/** One that waits ends at once. One that runs ends when its worker sees the request. */
export async function cancelOperations(
  tx: Queries,
  which: { id: number } | { serverId: number },
  actor: string,
  cause = "",
): Promise<void> {
  const affected = await tx.operation.findMany({
    where: { ...which, ...UNDER_WAY },
    select: { serverId: true },
  });
  await lockClusters(tx, ...affected.map(({ serverId }) => serverId));
  const reason = `It was cancelled by ${actor}. ${cause}`.trim();
  const asked = await tx.operation.updateManyAndReturn({
    where: { ...which, ...UNDER_WAY, cancelRequested: false },
    data: { cancelRequested: true, reason },
    select: { id: true },
  });
  await tx.operation.updateMany({
    where: { ...which, status: "queued" },
    data: { status: "cancelled", finishedAt: new Date() },
  });
  for (const { id } of asked) {
    const operation = await getOperation(tx, id);
    const outcome = operation.status === "cancelled" ? "succeeded" : "requested";
    await auditOperation(tx, operation, { actor, action: "cancel", outcome });
  }
}

/** Its record would go with the server, and then nobody would clean up after it. */
export async function refuseWhileOperating(tx: Queries, serverId: number): Promise<void> {
  await lockClusters(tx, serverId);
  const running = await tx.operation.findFirst({
    where: { serverId, status: "running" },
    select: { id: true },
  });
  if (running)
    throw new Problem("conflict", `Operation ${running.id} is running on this server.`, {
      fix: "Wait for it, or cancel it.",
    });
}

/** Newest first: the server's operations of that kind on that access method, and the index's own with its trial builds. */
export async function readTimings(
  db: Queries,
  serverId: number,
  { id, accessMethod, parent }: Pick<WatchedIndex, "id" | "accessMethod" | "parent">,
  kind: OperationKind,
): Promise<StepTiming[]> {
  const newest = (where: Prisma.OperationWhereInput): Promise<{ id: number; preview: unknown }[]> =>
    db.operation.findMany({
      where: { serverId, status: { in: ["succeeded", "stopped", "cancelled"] }, ...where },
      select: { id: true, preview: true },
      orderBy: { id: "desc" },
      take: LEARNED_FROM,
    });
  const own = { accessMethod, OR: [{ id: { in: [id, parent?.id ?? id] } }, { parentId: id }] };
  const rows = [
    ...(await newest({ kind: timedAs(kind), index: { accessMethod } })),
    ...(await newest({ kind: { in: [timedAs(kind), "trial-build"] }, index: own })),
  ];
  return [...new Map(rows.map((row) => [row.id, row.preview as OperationPreview | null]))]
    .sort(([a], [b]) => b - a)
    .flatMap(([, preview]) => (preview ? timingsOf(preview, accessMethod) : []));
}

export interface PendingCleanUp {
  operationId: number;
  serverId: number;
  database: string;
  summary: string | null;
  statement: string | null;
}

export function readPendingCleanUps(db: Queries): Promise<PendingCleanUp[]> {
  return db.$queryRaw`
    SELECT o.id AS "operationId", o.server_id AS "serverId", d.name AS database,
      o.clean_up ->> 'summary' AS summary, o.clean_up ->> 'statement' AS statement
    FROM operations o LEFT JOIN indexes i ON i.id = o.index_id LEFT JOIN tables t ON t.id = o.table_id
      JOIN databases d ON d.id = coalesce(i.database_id, t.database_id)
    WHERE o.intent IS NOT NULL AND o.status NOT IN ('queued', 'running') ORDER BY o.id`;
}

export function countOperations(db: Queries, status: "queued" | "running"): Promise<number> {
  return db.operation.count({ where: { status } });
}
