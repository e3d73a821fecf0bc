import type { Queries } from "../platform/store/store.ts";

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
