import type { CatalogIndex } from "../../catalog/model/listing.ts";
import { NO_OPERATION_ON_CATALOGS } from "../../findings/format.ts";
import { Problem } from "../../platform/model/problem.ts";

function isInCatalog(name: string): boolean {
  return /^"?pg_catalog"?\./i.test(name);
}

const PART = String.raw`"(?:[^"]|"")+"|[^".\s]+`;
const SQL_NAME = new RegExp(`^(?:(${PART})\\.)?(${PART})$`);

function unquote(part: string): string {
  if (part.startsWith('"')) return part.slice(1, -1).replaceAll('""', '"');
  return part.replace(/[A-Z]/g, (letter) => letter.toLowerCase());
}

/** The names without a schema that the text can stand for. */
export function bareNames(text: string): string[] {
  const [, , name] = SQL_NAME.exec(text) ?? [];
  return name === undefined ? [] : [unquote(name)];
}

/** Without a schema, every schema matches. */
function namedInSql(indexes: readonly CatalogIndex[], text: string): CatalogIndex[] {
  const [, schema, name] = SQL_NAME.exec(text) ?? [];
  if (name === undefined) return [];
  return indexes.filter(
    (index) => index.name === unquote(name) && (!schema || index.schema === unquote(schema)),
  );
}

/** Tries the text as it stands, then as SQL would read it. */
function named(indexes: readonly CatalogIndex[], text: string): CatalogIndex[] {
  const literal = indexes.filter(({ schema, name }) => text === name || text === `${schema}.${name}`);
  return literal.length > 0 ? literal : namedInSql(indexes, text);
}

/** For a change, a name means what it means in SQL, and nothing is guessed. */
export function selectOneIndex(indexes: readonly CatalogIndex[], text: string): CatalogIndex {
  const found = namedInSql(indexes, text);
  const spell = (some: CatalogIndex[]): string =>
    some
      .slice(0, 5)
      .map(({ quotedName }) => quotedName)
      .join(" or ");
  if (found.length > 1)
    throw new Problem("invalid", `Several schemas have an index ${text}.`, { fix: `Write ${spell(found)}.` });
  if (found[0]) return found[0];
  if (isInCatalog(text)) throw new Problem("invalid", NO_OPERATION_ON_CATALOGS);
  const alike = named(indexes, text);
  throw new Problem("not-found", `This database has no index ${text}.`, {
    fix: alike.length > 0 ? `In SQL it is written ${spell(alike)}.` : "Write SCHEMA.NAME, as in SQL.",
  });
}

/** A partitioned index brings its partitions. */
export function selectIndexes(indexes: readonly CatalogIndex[], names: readonly string[]): CatalogIndex[] {
  const selected = names.flatMap((name) => {
    const found = named(indexes, name);
    if (found.length > 0) return found;
    throw new Problem("not-found", `This database has no index ${name}.`, {
      fix: "Write it as NAME or SCHEMA.NAME.",
    });
  });
  const oids = new Set<number | null>(selected.map(({ oid }) => oid));
  return indexes.filter(({ oid, parentOid }) => oids.has(oid) || oids.has(parentOid));
}
