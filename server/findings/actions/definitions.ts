import type { IndexDefinition } from "../../catalog/model/new-index.ts";
import { listItems, parseBody } from "./sql-text.ts";

// Compares an index that is suggested with one that exists, under whatever name.

/** A quoted name cannot hide the first USING outside quotes. */
const UP_TO_BODY = /^(?:"[^"]*"|[^"])*?(?= USING )/;

/** Of the output of pg_get_indexdef, from USING on. */
export function bodyOf(definition: string): string {
  return definition.replace(UP_TO_BODY, "");
}

/** Null if it is not the output of pg_get_indexdef. */
export function readDefinition(definition: string | null): IndexDefinition | null {
  const clauses = definition === null ? null : parseBody(bodyOf(definition));
  if (!clauses) return null;
  return {
    accessMethod: clauses.using.replace(" USING ", ""),
    keys: listItems(clauses.keys),
    included: clauses.include ? listItems(clauses.include) : [],
    predicate: clauses.where.replace(" WHERE ", "") || null,
  };
}

/** What the server adds or leaves out as it prints a key: parentheses, schemas, implied casts and default orders. */
const SPELLING =
  /('[^']*')|"([a-z_][a-z0-9_]*)"(?!")|("[^"]*")|::(?:text|regconfig|character varying)\b|\b\w+\.(?=[a-z_])|\bASC\b(?: NULLS LAST)?|(?<=DESC) NULLS FIRST|[\s()]/g;

function normalized(sql: string): string {
  const isExpression = sql.replace(/"[^"]*"/g, "").includes("(");
  return `${isExpression} ${sql.replace(SPELLING, "$1$2$3")}`;
}

/** Whether `existing` serves all that `wanted` would: it is equal, or only has more at the end. */
export function covers(existing: IndexDefinition, wanted: IndexDefinition, unorderedKeyCount = 0): boolean {
  const [keys, included] = [existing.keys.map(normalized), (existing.included ?? []).map(normalized)];
  return (
    existing.accessMethod === wanted.accessMethod &&
    normalized(`(${existing.predicate ?? ""})`) === normalized(`(${wanted.predicate ?? ""})`) &&
    wanted.keys
      .map(normalized)
      .every((key, at) =>
        at < unorderedKeyCount ? keys.slice(0, unorderedKeyCount).includes(key) : key === keys[at],
      ) &&
    (wanted.included ?? []).every((column) => [...keys, ...included].includes(normalized(column)))
  );
}

export function isEqualIndex(a: IndexDefinition, b: IndexDefinition): boolean {
  return covers(a, b) && covers(b, a);
}
