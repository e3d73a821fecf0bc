import { z } from "zod";

// What a backup says of itself, before its rows. Later releases must read all that this one writes.

const name = z.string().min(1).max(63);

const table = z.object({
  name,
  columns: z.array(name).min(1),
  /** `from` and `to` are the bounds of its range, as PostgreSQL writes them. */
  partition: z.object({ parent: name, from: z.string(), to: z.string() }).nullable(),
});
export type BackedUpTable = z.output<typeof table>;

export const manifestSchema = z.object({
  release: z.string(),
  takenAt: z.iso.datetime(),
  /** The rows have the shape that these give. */
  migrations: z.array(z.string()).min(1),
  secrets: z.object({ count: z.int().nonnegative(), keyIds: z.array(z.string()) }),
  /** In the order in which their rows follow. */
  tables: z.array(table),
  sequences: z.array(z.object({ name, lastValue: z.string().regex(/^\d+$/) })),
});
export type Manifest = z.output<typeof manifestSchema>;

export interface Progress {
  table: string;
  /** Of the whole work. */
  fraction: number;
}

export interface Watch {
  signal: AbortSignal;
  onProgress(progress: Progress): void;
}
