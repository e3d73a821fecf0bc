import { redirect } from "next/navigation";
import { type RouteProps, read } from "@/app/backend.ts";
import type { IndexList } from "@/components/indexes/index-browser.tsx";
import { fromOldAddress, indexQueryFor, indexView } from "@/components/indexes/index-view.ts";
import { indexCountQuery } from "@/server/indexes/model.ts";

/** A server's indexes, or one index's partitions, as the URL asks. Redirects if that is beyond the last row. */
export async function readIndexList(
  { searchParams }: RouteProps,
  path: string,
  serverId: number,
  parentId?: number,
): Promise<IndexList> {
  const asked = await indexView.load(searchParams);
  const view = fromOldAddress(asked);
  const query = { ...indexQueryFor(serverId, view), parentId };
  const [indexes, tables, counts] = await read((api) =>
    Promise.all([
      api.listIndexes(query),
      view.group === "table" && parentId === undefined ? api.listTables(query) : null,
      api.countIndexes(indexCountQuery.parse(query)),
    ]),
  );
  const { total, limit } = tables ?? indexes;
  const lastOffset = Math.max(0, Math.ceil(total / limit) - 1) * limit;
  // A list of one page has no pager to go back with.
  const offset = view.offset < total && total > limit ? view.offset : lastOffset;
  const existing = indexView.href(path, { ...view, offset });
  if (existing !== indexView.href(path, asked)) redirect(existing);
  return { path, view, query, indexes, tables, counts };
}
