import { csvColumns } from "../format/csv.ts";
import type { Summarised } from "../model/series.ts";

/** How one kind of item lies flat in CSV. */
export interface Sheet<Item> {
  /** For the file's name. `{id}` stands for the path's id. */
  name: string;
  columns: string[];
  /** Has a value or null for each column. Its other fields are left out. */
  row(item: Item): object;
}

export function sheet<Item extends object>(
  name: string,
  columns: string,
  flatten: (item: Item) => object = () => ({}),
): Sheet<Item> {
  return { name, columns: csvColumns(columns), row: (item) => ({ ...item, ...flatten(item) }) };
}

/** The named fields of a part that may be missing. With a prefix, `sizeBytes` becomes `beforeSizeBytes`. */
export function fieldsOf<Part extends object>(
  part: Part | null,
  names: readonly (keyof Part & string)[],
  prefix = "",
): object {
  const columnOf = (name: string): string =>
    prefix ? prefix + name.charAt(0).toUpperCase() + name.slice(1) : name;
  return Object.fromEntries(names.map((name) => [columnOf(name), part?.[name] ?? null]));
}

const EXTREMES = ["min", "minAt", "max", "maxAt"] as const;

/**
 * Adds what a row stands for: how many snapshots, whether it is a day's roll-up, and each figure's extremes.
 * The `last` figures follow all of that, each with its own extremes, so that adding one moves no column.
 */
export function withSummary<Figure extends string, Item extends Summarised<Figure>>(
  plain: Sheet<Item>,
  figures: readonly Figure[],
  last: readonly string[] = [],
): Sheet<Item> {
  const summaryOf = ({ summary }: Summarised<Figure>): object =>
    Object.assign(
      { snapshotCount: summary?.count ?? 1, isDaily: summary?.isDaily ?? false },
      ...figures.map((figure) => fieldsOf(summary?.extremes[figure] ?? null, EXTREMES, figure)),
    );
  const summary = Object.keys(summaryOf({ summary: null }));
  const lastColumns = last.flatMap((figure) => [
    figure,
    ...Object.keys(fieldsOf<Record<string, unknown>>(null, EXTREMES, figure)).filter((column) =>
      summary.includes(column),
    ),
  ]);
  return {
    name: plain.name,
    columns: [...plain.columns, ...summary.filter((column) => !lastColumns.includes(column)), ...lastColumns],
    row: (item) => ({ ...plain.row(item), ...summaryOf(item) }),
  };
}
