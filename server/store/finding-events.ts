import type { FindingEvent } from "../findings/model/finding.ts";
import type { Page, PageQuery } from "../platform/model/paging.ts";
import type { Queries } from "../platform/store/store.ts";

/** Newest first. */
export async function listFindingEvents(
  db: Queries,
  findingId: number,
  { limit, offset }: PageQuery,
): Promise<Page<FindingEvent>> {
  const where = { findingId };
  const rows = await db.findingEvent.findMany({ where, orderBy: { id: "desc" }, take: limit, skip: offset });
  const items = rows.map(({ kind, at, actor, detail }) => ({
    kind: kind as FindingEvent["kind"],
    at: at.toISOString(),
    actor,
    detail,
  }));
  return { items, total: await db.findingEvent.count({ where }), limit, offset };
}
