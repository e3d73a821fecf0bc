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

export const EVERYTHING: PageQuery = { limit: 2 ** 31 - 1, offset: 0 };
