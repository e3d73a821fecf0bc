import type { Page } from "../../platform/model/paging.ts";
import { fromJson, toJson } from "../../platform/store/columns.ts";
import type { Alert as AlertRow } from "../../platform/store/generated/client.ts";
import type { Queries } from "../../platform/store/store.ts";
import { type Alert, type AlertQuery, type AlertSettings, DEFAULT_ALERT_SETTINGS } from "../model/alert.ts";

const SETTINGS = "alerts";

function toAlert({ id, at, kind, content, ...columns }: AlertRow): Alert {
  return { id: Number(id), at: at.toISOString(), kind, ...columns, ...fromJson<object>(content) } as Alert;
}

export async function insertAlerts(tx: Queries, alerts: Omit<Alert, "id" | "at">[]): Promise<Alert[]> {
  const at = new Date();
  const data = alerts.map(({ serverId, kind, severity, ...content }) => ({
    ...{ at, serverId, kind, severity },
    content: toJson(content),
  }));
  return (await tx.alert.createManyAndReturn({ data })).map(toAlert);
}

export async function listAlerts(db: Queries, query: AlertQuery): Promise<Page<Alert>> {
  const { serverId, kind, severity, limit, offset } = query;
  const serverIds = serverId && [serverId, ...(await readMembers(db, serverId)).map(({ id }) => id)];
  const where = { kind, severity, serverId: serverIds ? { in: serverIds } : undefined };
  const rows = await db.alert.findMany({ where, orderBy: { id: "desc" }, take: limit, skip: offset });
  return { items: rows.map(toAlert), total: await db.alert.count({ where }), limit, offset };
}

/** The server and the others of its cluster. */
export function readMembers(
  db: Queries,
  serverId: number,
): Promise<{ id: number; name: string; tags: string[] }[]> {
  return db.server.findMany({
    where: { cluster: { servers: { some: { id: serverId } } } },
    select: { id: true, name: true, tags: true },
    orderBy: { id: "asc" },
  });
}

/** By the id of each partition among these. */
export async function readParents(
  db: Queries,
  indexIds: number[],
): Promise<Map<number, { schema: string; name: string }>> {
  const rows = await db.$queryRaw<{ id: number; schema: string; name: string }[]>`
    SELECT i.id, p.schema_name AS schema, p.name FROM indexes i JOIN indexes p ON p.id = i.parent_id
    WHERE i.id = ANY (${indexIds}::int[])`;
  return new Map(rows.map(({ id, ...parent }) => [id, parent]));
}

export async function readAlertSettings(db: Queries): Promise<AlertSettings> {
  const row = await db.switch.findUnique({ where: { name: SETTINGS } });
  return { ...DEFAULT_ALERT_SETTINGS, ...fromJson<object>(row?.value ?? {}) };
}

export async function saveAlertSettings(tx: Queries, settings: AlertSettings): Promise<void> {
  const value = toJson(settings);
  await tx.switch.upsert({ where: { name: SETTINGS }, create: { name: SETTINGS, value }, update: { value } });
}

// Kept in the store because a separate worker listens nowhere, yet puts links in messages.

const name = "dashboard-address";

export async function saveDashboardAddress(db: Queries, value: string): Promise<void> {
  await db.switch.upsert({ where: { name }, create: { name, value }, update: { value } });
}

/** Null until a dashboard has been served. */
export async function readDashboardAddress(db: Queries): Promise<string | null> {
  const row = await db.switch.findUnique({ where: { name } });
  return typeof row?.value === "string" ? row.value : null;
}
