import { notFound } from "next/navigation";
import { connection } from "next/server";
import type { SearchParams } from "nuqs/server";
import { backend } from "@/server/api/published.ts";
import { LOCAL_ADMIN } from "@/server/model/access.ts";
import type { Api } from "@/server/model/api.ts";
import type { Page, PageQuery } from "@/server/model/paging.ts";
import { isProblem } from "@/server/model/problem.ts";

export interface RouteProps {
  params: Promise<{ id: string }>;
  searchParams: Promise<SearchParams>;
}

/** How a page reads: at request time, never at build time, with a missing thing as a 404. */
export async function read<Value>(query: (api: Api) => Promise<Value>): Promise<Value> {
  await connection();
  try {
    return await query(backend().apiFor(LOCAL_ADMIN));
  } catch (error) {
    if (isProblem(error) && error.code === "not-found") notFound();
    throw error;
  }
}

export async function everyItem<Item>(
  list: (query: PageQuery) => Promise<Page<Item>>,
  offset = 0,
): Promise<Item[]> {
  const { items, total, limit } = await list({ limit: 500, offset });
  return offset + limit < total ? [...items, ...(await everyItem(list, offset + limit))] : items;
}

export async function routeId({ params }: RouteProps): Promise<number> {
  const { id } = await params;
  if (!/^[1-9]\d*$/.test(id) || Number(id) >= 2 ** 31) notFound();
  return Number(id);
}

/** For an id in a query string, which may be stale or made up. Null if it names nothing. */
export async function findById<Value>(
  id: number | null,
  get: (id: number) => Promise<Value>,
): Promise<Value | null> {
  if (id === null || id < 1 || id >= 2 ** 31) return null;
  return get(id).catch((error: unknown) => {
    if (isProblem(error) && error.code === "not-found") return null;
    throw error;
  });
}
