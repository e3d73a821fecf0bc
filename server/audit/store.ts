import type { Role } from "../platform/model/access.ts";
import type { Page } from "../platform/model/paging.ts";
import { fromJson, toNullableJson } from "../platform/store/columns.ts";
import type { Prisma } from "../platform/store/generated/client.ts";
import type { Queries } from "../platform/store/store.ts";
import { summariseEntry } from "./format/entries.ts";
import {
  ACCOUNT_ACTIONS,
  AUDIT_ACTIONS,
  type AuditChoices,
  type AuditEntry,
  type AuditedAction,
  type AuditQuery,
  type SettingChange,
} from "./model.ts";

type NewEntry = Pick<AuditEntry, "actor"> &
  Pick<AuditedAction, "action" | "outcome"> &
  Partial<AuditedAction & Pick<AuditEntry, "serverId" | "operationId" | "changes">>;

/** In the transaction of the change itself, so that neither is stored without the other. */
export async function audit(tx: Queries, { changes = null, ...entry }: NewEntry): Promise<void> {
  const server = entry.serverId
    ? await tx.server.findUnique({ where: { id: entry.serverId }, select: { name: true } })
    : null;
  await tx.auditEntry.createMany({
    data: { ...entry, changes: toNullableJson(changes), at: new Date(), serverName: server?.name },
  });
}

const MOST_ADDRESSES = 5;

/**
 * Anyone can fail to sign in, so failures of one actor with one `detail` share an entry for each hour, which counts
 * them and names their first addresses. Neither `actor` nor `detail` may be text that the visitor chose.
 */
export async function auditFailedSignIn(
  db: Queries,
  { actor, address, detail }: Record<"actor" | "address" | "detail", string>,
): Promise<void> {
  await db.$executeRaw`
    INSERT INTO audit_entries AS a (at, actor, action, outcome, subject, detail)
    VALUES (${new Date()}, ${actor}, 'failed-sign-in', 'failed', left(${address}, 64), ${detail})
    ON CONFLICT (actor, detail, date_trunc('hour', at AT TIME ZONE 'UTC')) WHERE action = 'failed-sign-in'
    DO UPDATE SET count = a.count + 1, subject = CASE
      WHEN excluded.subject = ANY (string_to_array(a.subject, ', ')) OR a.subject LIKE '%, and others' THEN a.subject
      WHEN cardinality(string_to_array(a.subject, ', ')) < ${MOST_ADDRESSES} THEN a.subject || ', ' || excluded.subject
      ELSE a.subject || ', and others' END`;
}

function visibleTo(role: Role): Prisma.AuditEntryWhereInput {
  return role === "admin" ? {} : { action: { notIn: [...ACCOUNT_ACTIONS] } };
}

/** A token acts as "EMAIL (token NAME)". */
const TOKEN = " (token ";

function doneBy(actor: string): Prisma.AuditEntryWhereInput {
  // Prisma hands the text to LIKE as it is.
  return { OR: [{ actor }, { actor: { startsWith: actor.replace(/[\\%_]/g, "\\$&") + TOKEN } }] };
}

/** ISO 8601 has a year 0, and PostgreSQL has none. */
function storable(time: string | undefined): Date | undefined {
  return time === undefined ? undefined : new Date(Math.max(0, Date.parse(time)));
}

export async function listAudit(db: Queries, role: Role, query: AuditQuery): Promise<Page<AuditEntry>> {
  const { limit, offset, serverId, operationId, action, actor, from, to, timeZone = "UTC" } = query;
  const where = {
    ...{ serverId, operationId, action, at: { gte: storable(from), lte: storable(to) } },
    AND: [visibleTo(role), actor === undefined ? {} : doneBy(actor)],
  };
  const rows = await db.auditEntry.findMany({ where, orderBy: { id: "desc" }, take: limit, skip: offset });
  const items = rows.map((row) => {
    const changes = fromJson<SettingChange[] | null>(row.changes);
    const entry = { ...row, id: Number(row.id), at: row.at.toISOString(), changes };
    return { ...entry, summary: summariseEntry(entry, timeZone) };
  });
  return { items, total: await db.auditEntry.count({ where }), limit, offset };
}

export async function readAuditChoices(db: Queries, role: Role): Promise<AuditChoices> {
  const pairs = await db.auditEntry.groupBy({ by: ["actor", "action"], where: visibleTo(role) });
  return {
    actors: [...new Set(pairs.map(({ actor }) => actor.split(TOKEN)[0] as string))].sort(),
    actions: AUDIT_ACTIONS.filter((name) => pairs.some(({ action }) => action === name)),
  };
}
