import { z } from "zod";

/** An id in a query string. */
export const idParameter = z.coerce.number().pipe(z.int32().positive());

export const pageQuery = z.object({
  limit: z.coerce.number().int().min(1).max(500).default(50),
  offset: z.coerce.number().int().min(0).max(100_000_000).default(0),
});
export type PageQuery = z.output<typeof pageQuery>;

export interface Page<Item> extends PageQuery {
  items: Item[];
  total: number;
}

/** Counts only if the items do not tell the total, as those of a last page do. */
export async function pageWith<Item>(
  items: Item[],
  { limit, offset }: PageQuery,
  count: () => Promise<number>,
): Promise<Page<Item>> {
  const isLast = items.length < limit && (items.length > 0 || offset === 0);
  return { items, total: isLast ? offset + items.length : await count(), limit, offset };
}

export const EVERYTHING: PageQuery = { limit: 2 ** 31 - 1, offset: 0 };
