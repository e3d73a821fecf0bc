import { createHash } from "node:crypto";
import type { IndexDefinition } from "../../catalog/model/new-index.ts";
import { keyParts, splitName } from "./sql-text.ts";

// Names a new index as PostgreSQL would, `orders_customer_id_idx`, but so that two definitions do not share a name.

const MOST_NAME_BYTES = 63;
/** The most that a character takes in any server encoding. */
const WIDE_CHARACTER_BYTES = 4;
const DIGEST_LENGTH = 6;
const WORD = /[\p{L}\p{N}_]+/gu;

/** What follows the table in CREATE INDEX. It starts with a space. */
export function definitionSql({ accessMethod, keys, included = [], predicate }: IndexDefinition): string {
  const using = accessMethod === "btree" ? "" : ` USING ${accessMethod}`;
  const include = included.length > 0 ? ` INCLUDE (${included.join(", ")})` : "";
  return `${using} (${keys.join(", ")})${include}${predicate ? ` WHERE ${predicate}` : ""}`;
}

export function unquote(name: string): string {
  return name.startsWith('"') ? name.slice(1, -1).replaceAll('""', '"') : name;
}

/** Each key's column or expression, without its collation, operator class and order. */
export function valuesOf(keys: string[]): string[] {
  const clauses = { using: "", keys: ` (${keys.join(", ")})`, include: "", nulls: "", where: "" };
  return keyParts(clauses).map(({ value }) => value);
}

/** The names of its keys' columns, then of its INCLUDE columns. An expression has null. */
export function columnsOf({ keys, included = [] }: IndexDefinition): (string | null)[] {
  return [...valuesOf(keys), ...included].map((value) => (value.endsWith(")") ? null : unquote(value)));
}

function cut(text: string, mostBytes: number): string {
  let bytes = 0;
  const fits = (character: string): boolean => {
    bytes += character < "\x80" ? 1 : WIDE_CHARACTER_BYTES;
    return bytes <= mostBytes;
  };
  return [...text].filter(fits).join("");
}

/**
 * With the table's schema, and quoted. `taken` has the names in use, in the same form. The name has only letters,
 * digits and underscores. If it does not tell the whole definition, it has a digest of that.
 */
export function nameIndex(
  quotedTable: string,
  index: IndexDefinition,
  taken: Pick<Set<string>, "has">,
): string {
  const [schema, table] = splitName(quotedTable);
  const values = valuesOf(index.keys);
  const withoutConstants = values.map((value) => value.replace(/("[^"]*")|'[^']*'|::\w+/g, "$1"));
  const stem = [table, ...withoutConstants].flatMap((text) => text.match(WORD) ?? []).join("_");
  const definition = definitionSql(index);
  const saysAll =
    definition === ` (${values.join(", ")})` && stem === [table, ...values].map(unquote).join("_");
  const digest = createHash("sha256").update(`${table}${definition}`).digest("hex").slice(0, DIGEST_LENGTH);
  for (let number = 0; ; number += 1) {
    const suffix = `_idx${number || ""}`;
    const room = MOST_NAME_BYTES - suffix.length;
    const start =
      saysAll && cut(stem, room) === stem ? stem : `${cut(stem, room - DIGEST_LENGTH - 1)}_${digest}`;
    const name = `${start}${suffix}`;
    const quotedName = `${schema}.${/^[a-z_][a-z0-9_]*$/.test(name) ? name : `"${name}"`}`;
    if (!taken.has(quotedName)) return quotedName;
  }
}
