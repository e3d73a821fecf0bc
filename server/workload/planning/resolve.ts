import type { RangeVar } from "libpg-query";
import { findAll, lastNameOf } from "../sql/tree.ts";
import { relationsOf, writeNodesOf } from "../sql/writes.ts";
import type { Relation, RolePath } from "./catalog.ts";

// pg_stat_statements does not keep the search_path, and an application may set its own.

/** A table off the path is a rival of the one on it, if it has had this share of its scans, and more than a load makes. */
const RIVAL_SCAN_SHARE = 0.1;
const FEWEST_RIVAL_SCANS = 5;

export interface Resolution {
  searchPath: string[];
  /** Without the names that can only be WITH queries. */
  relations: Map<RangeVar, Relation>;
}

function hasColumn({ columns }: Relation, name: string): boolean {
  return columns.some((column) => column.name === name);
}

/** Whether a statement that names these columns could as well be about the other table. */
function isRival(other: Relation, found: Relation, columns: string[]): boolean {
  const isIdle =
    other.scanCount !== null &&
    other.scanCount < Math.max(FEWEST_RIVAL_SCANS, RIVAL_SCAN_SHARE * (found.scanCount ?? 0));
  return !isIdle && columns.every((name) => hasColumn(other, name) || !hasColumn(found, name));
}

/** The schemas to put before the role's path, so that it finds the missing names. */
function schemasHolding(missing: Relation[][]): string[] | "missing" | "ambiguous" {
  if (missing.some(({ length }) => length === 0)) return "missing";
  const schemas = [...new Set(missing.flat().map(({ schema }) => schema))];
  const complete = schemas.filter((schema) =>
    missing.every((namesakes) => namesakes.some((one) => one.schema === schema)),
  );
  if (complete.length === 1) return complete;
  return missing.every(({ length }) => length === 1) ? schemas : "ambiguous";
}

export function resolveNames(
  tree: unknown,
  role: RolePath,
  catalog: Map<string, Relation[]>,
): Resolution | "missing" | "ambiguous" {
  const named = relationsOf(tree);
  const ctes = new Set(findAll("CommonTableExpr", tree).map(({ ctename }) => ctename));
  const targets = new Set(writeNodesOf(tree).map(({ statement }) => statement.relation));
  const mayBeCte = (name: RangeVar): boolean =>
    !name.schemaname && ctes.has(name.relname) && !targets.has(name);
  const usable = ({ relname = "" }: RangeVar): Relation[] =>
    (catalog.get(relname) ?? []).filter(({ schema }) => role.usableSchemas.has(schema));
  const find = ({ schemaname, relname = "" }: RangeVar, path: string[]): Relation | undefined =>
    (schemaname ? [schemaname] : ["pg_catalog", ...path]).flatMap(
      (schema) => catalog.get(relname)?.find((one) => one.schema === schema) ?? [],
    )[0];

  const unqualified = named.filter((name) => !name.schemaname && !mayBeCte(name));
  const added = schemasHolding(unqualified.filter((name) => !find(name, role.schemas)).map(usable));
  if (typeof added === "string") return added;
  const searchPath = [...added, ...role.schemas];
  const relations = new Map<RangeVar, Relation>();
  for (const name of named) {
    const relation = find(name, searchPath);
    if (relation) relations.set(name, relation);
    else if (!mayBeCte(name)) return "missing";
  }
  if (role.isSet && added.length === 0) return { searchPath, relations };

  const columns = [
    ...findAll("ColumnRef", tree).map(({ fields }) => lastNameOf(fields)),
    ...findAll("ResTarget", tree).flatMap(({ name }) => name ?? []),
  ];
  const isContested = (name: RangeVar): boolean => {
    const found = relations.get(name);
    if (!found || found.schema === "pg_catalog") return false;
    // The path itself says which of its own schemas comes first, but not where an added one belongs.
    const others = usable(name).filter(({ schema }) =>
      added.includes(found.schema) ? role.schemas.includes(schema) : !searchPath.includes(schema),
    );
    return others.some((other) => isRival(other, found, columns));
  };
  return unqualified.some(isContested) ? "ambiguous" : { searchPath, relations };
}
