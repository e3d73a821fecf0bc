import { headers } from "next/headers";
import { forbidden, notFound, redirect } from "next/navigation";
import type { SearchParams } from "nuqs/server";
import { cache } from "react";
import type { Session } from "@/server/accounts/model.ts";
import type { Api } from "@/server/main/published.ts";
import { backend } from "@/server/main/published.ts";
import { type Actor, hasRole, type Role } from "@/server/platform/model/access.ts";
import type { Page, PageQuery } from "@/server/platform/model/paging.ts";
import { isProblem } from "@/server/platform/model/problem.ts";
import { sharedApiFor } from "./shared-api.ts";

export interface RouteProps {
  params: Promise<{ id: string }>;
  searchParams: Promise<SearchParams>;
}

/** Asks the store once for each request. Reading the headers also keeps a page from being drawn at build time. */
export const readSession = cache(async (): Promise<Session> => {
  const sent = await headers();
  return backend().identify(sent);
});

/** For a page that is of no use to a lesser role, such as a form. */
export async function requireRole(role: Role): Promise<Actor> {
  const { actor } = await readSession();
  if (!actor) redirect("/sign-in");
  if (!hasRole(actor.role, role)) forbidden();
  return actor;
}

const apiFor = cache(sharedApiFor);

/** How a page reads: as whoever asked for it, with a missing thing as a 404 and a refusal as a 403. */
export async function read<Value>(query: (api: Api) => Promise<Value>): Promise<Value> {
  const actor = await requireRole("viewer");
  try {
    return await query(apiFor(actor));
  } catch (error) {
    if (isProblem(error) && error.code === "forbidden") forbidden();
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

export async function routeId({ params }: RouteProps, most = 2 ** 31 - 1): Promise<number> {
  const { id } = await params;
  if (!/^[1-9]\d*$/.test(id) || Number(id) > most) notFound();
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
