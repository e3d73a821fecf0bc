import type { Page } from "../platform/model/paging.ts";
import type { Queries } from "../platform/store/store.ts";
import type { AuditEntry, AuditedAction, AuditQuery } from "./model.ts";

type NewEntry = Pick<AuditEntry, "actor" | "action" | "outcome"> &
  Partial<AuditedAction & Pick<AuditEntry, "serverId" | "operationId">>;

/** In the transaction of the change itself, so that neither is stored without the other. */
export async function audit(tx: Queries, entry: NewEntry): Promise<void> {
  const server = entry.serverId
    ? await tx.server.findUnique({ where: { id: entry.serverId }, select: { name: true } })
    : null;
  await tx.auditEntry.createMany({ data: { ...entry, at: new Date(), serverName: server?.name } });
}

export async function listAudit(db: Queries, query: AuditQuery): Promise<Page<AuditEntry>> {
  const { limit, offset, ...where } = query;
  const rows = await db.auditEntry.findMany({ where, orderBy: { id: "desc" }, take: limit, skip: offset });
  const items = rows.map((row) => ({ ...row, id: Number(row.id), at: row.at.toISOString() }));
  return { items, total: await db.auditEntry.count({ where }), limit, offset };
}
