import { type TableIndex, UNREAD_EXPRESSION } from "@/server/tables/model.ts";

type Keyed = Pick<TableIndex, "schema" | "name" | "columns">;

/** A B-tree is read in either direction, so a key's order makes no different column. */
function keysOf({ columns }: Keyed): string[] {
  return columns?.keys.map((key) => key.replace(/( DESC)?( NULLS (FIRST|LAST))?$/, "")) ?? [];
}

/** By their keys, as in a dictionary, so that those which begin alike are neighbours. The TOAST index comes last. */
export function byKeys<Index extends Keyed>(indexes: Index[]): Index[] {
  const sortKey = (index: Keyed): string =>
    `${Number(index.schema === "pg_toast")}${[...keysOf(index), "", index.name].join("\0")}`;
  return indexes.toSorted((a, b) => (sortKey(a) < sortKey(b) ? -1 : 1));
}

/** How many of its first keys are also the first keys of some other index. An expression counts only once read. */
export function sharedKeyCount(index: Keyed, all: Keyed[]): number {
  const keys = keysOf(index);
  const inCommon = (other: Keyed): number => {
    const others = keysOf(other);
    const differsAt = keys.findIndex((key, at) => key !== others[at] || key === UNREAD_EXPRESSION);
    return differsAt === -1 ? keys.length : differsAt;
  };
  return Math.max(0, ...all.filter((other) => other !== index).map(inCommon));
}
