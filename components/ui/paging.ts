import { createParser } from "nuqs/server";
import type { Page, PageQuery } from "@/server/platform/model/paging.ts";

const PAGE_SIZE = 50;

export const pageParameter = createParser({
  parse: (text) => (/^[1-9]\d{0,5}$/.test(text) ? Number(text) : null),
  serialize: String,
}).withDefault(1);

export function pageQueryFor(page: number, limit = PAGE_SIZE): PageQuery {
  return { limit, offset: (page - 1) * limit };
}

/** One page of a list that is already in memory. */
export function pageOf<Item>(items: Item[], page: number, limit = PAGE_SIZE): Page<Item> {
  const offset = (existingPage(page, items.length, limit) - 1) * limit;
  return { items: items.slice(offset, offset + limit), offset, limit, total: items.length };
}

/** The page itself, or the last one if the list has become shorter than that. */
export function existingPage(page: number, total: number, limit = PAGE_SIZE): number {
  return Math.min(page, Math.max(1, Math.ceil(total / limit)));
}
