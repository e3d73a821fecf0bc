import type { CatalogIndex, IndexEvent } from "./model/listing.ts";

export type Traits = Pick<CatalogIndex, "oid" | "fileNode" | "schema" | "name" | "table" | "shape">;

/** An index or a table. Only an index has the last two. */
interface Relation {
  oid: number | null;
  schema: string;
  name: string;
  table?: string;
  shape?: string;
}

type Key = (relation: Relation) => unknown[];

const BY_NAME: Key = ({ schema, name, table, shape }) => [schema, name, table, shape];

/**
 * From strongest to weakest. The name comes before the OID because a concurrent rebuild hands the name to
 * a new OID while the old one lingers as `_ccold`. So it is when a table is copied and swapped.
 */
const KEYS: Key[] = [
  ({ oid, schema, name, shape }) => [oid, schema, name, shape],
  BY_NAME,
  ({ oid, shape }) => [oid, shape],
];

/**
 * Says which known index or table each listed one is. Of known ones that fit equally, the later one wins. Across a
 * break in history, an OID may have gone to any other relation, so only names count.
 */
export function matchRelations<Known extends Relation, Listed extends Relation>(
  known: readonly Known[],
  listed: readonly Listed[],
  isAcrossBreak = false,
): Map<Listed, Known> {
  const matches = new Map<Listed, Known>();
  const unmatched = new Set(known);
  for (const keyOf of isAcrossBreak ? [BY_NAME] : KEYS) {
    const byKey = new Map([...unmatched].map((relation) => [JSON.stringify(keyOf(relation)), relation]));
    for (const relation of listed) {
      const match = matches.has(relation) ? undefined : byKey.get(JSON.stringify(keyOf(relation)));
      if (match && unmatched.delete(match)) matches.set(relation, match);
    }
  }
  return matches;
}

export function changesBetween(before: Traits, now: Traits): Omit<IndexEvent, "at">[] {
  const changes: Omit<IndexEvent, "at">[] = [];
  if (before.oid !== now.oid || before.fileNode !== now.fileNode)
    changes.push({ kind: "rebuilt", detail: null });
  if (before.schema !== now.schema)
    changes.push({ kind: "renamed", detail: `${before.schema}.${before.name}` });
  else if (before.name !== now.name) changes.push({ kind: "renamed", detail: before.name });
  return changes;
}

/** A step down of more than this is the OID counter wrapping around. */
const HALF_OF_OIDS = 2 ** 31;

export function isOlderFile(fileNode: number, knownFileNode: number): boolean {
  return fileNode < knownFileNode && knownFileNode - fileNode < HALF_OF_OIDS;
}

/**
 * The listed indexes whose last rebuild has been undone. Files are numbered in rising order, so theirs is lower
 * than the known one. So is that of an older index that was given another's name, but that index is known.
 */
export function findOlderFiles<Listed extends Traits>(
  known: readonly (Traits & { isDropped: boolean })[],
  matches: Map<Listed, Traits>,
): Set<Listed> {
  const presentOids = new Set(known.flatMap(({ oid, isDropped }) => (isDropped ? [] : oid)));
  const older = [...matches].filter(
    ([index, match]) =>
      isOlderFile(index.fileNode, match.fileNode) && (index.oid === match.oid || !presentOids.has(index.oid)),
  );
  return new Set(older.map(([index]) => index));
}

/** What a listing shows of its server's past. */
export interface CatalogSigns {
  /** Most indexes have the OID that they had. */
  keepsOids: boolean;
  hasOlderFile: boolean;
}

export function catalogSigns(
  known: readonly (Traits & { isDropped: boolean })[],
  listed: readonly Traits[],
): CatalogSigns {
  const present = known.filter(({ isDropped }) => !isDropped);
  const matches = matchRelations(present, listed);
  const keptCount = [...matches].filter(([index, match]) => index.oid === match.oid).length;
  return { keepsOids: 2 * keptCount > matches.size, hasOlderFile: findOlderFiles(present, matches).size > 0 };
}
