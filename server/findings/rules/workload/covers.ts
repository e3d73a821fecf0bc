import { accessMethodOf } from "../../../catalog/model/access-methods.ts";
import type { SuggestedIndex } from "../../../catalog/model/suggestion.ts";
import { parseDefinition } from "../../actions/sql-text.ts";
import type { Subject } from "../subject.ts";

// Whether an index that exists does all that a suggested one would.

type Existing = Pick<Subject, "accessMethod" | "isValid" | "definition" | "structure">;

interface Key {
  /** Its column or expression, with its collation and operator class. */
  value: string;
  isDescending: boolean;
  hasNullsFirst: boolean;
}

/** Without what pg_get_indexdef adds to an expression as it was typed: parentheses, schemas, and casts of text. */
function plain(text: string): string {
  return text.replace(
    /"((?:[^"]|"")*)"|('[^']*')|::(?:text|regconfig|bpchar|character varying)\b|\b(?:pg_catalog|public)\.|[\s()]|(\w+)/g,
    (_, name?: string, string?: string, word?: string) =>
      name?.replaceAll('""', '"') ?? string ?? word?.toLowerCase() ?? "",
  );
}

function readKey(text: string): Key {
  const [, value = "", order, nulls] =
    /^(.*?)(?: (ASC|DESC))?(?: NULLS (FIRST|LAST))?$/is.exec(text.trim()) ?? [];
  const isDescending = order?.toUpperCase() === "DESC";
  return {
    value: `${/::text\)*$/.test(value) && !/\w\(/.test(value) ? "text of " : ""}${plain(value)}`,
    isDescending,
    hasNullsFirst: nulls ? nulls.toUpperCase() === "FIRST" : isDescending,
  };
}

/** The items of a list in parentheses. */
function splitList(list: string): string[] {
  const items = [""];
  let depth = 0;
  for (const [token] of list
    .trim()
    .slice(1, -1)
    .matchAll(/"[^"]*"|'[^']*'|./gs)) {
    depth += Number("([".includes(token)) - Number(")]".includes(token));
    if (token === "," && depth === 0) items.push("");
    else items[items.length - 1] += token;
  }
  return items;
}

function hasKeys(keys: Key[], wanted: Key[], unorderedCount: number): boolean {
  const valuesOf = (some: Key[]): string =>
    JSON.stringify(
      some
        .slice(0, unorderedCount)
        .map(({ value }) => value)
        .sort(),
    );
  // A B-tree reads backwards as well.
  const isInOrder = (isMirrored: boolean): boolean =>
    wanted.every(({ value, isDescending, hasNullsFirst }, at) => {
      const key = keys[at];
      return (
        at < unorderedCount ||
        (key?.value === value &&
          (key.isDescending !== isDescending) === isMirrored &&
          (key.hasNullsFirst !== hasNullsFirst) === isMirrored)
      );
    });
  return valuesOf(keys) === valuesOf(wanted) && (isInOrder(false) || isInOrder(true));
}

export function covers(
  existing: Existing,
  suggestion: Pick<SuggestedIndex, "tableOid" | "quotedName" | "index" | "unorderedKeyCount">,
): boolean {
  const { accessMethod, isValid, definition, structure } = existing;
  const { tableOid, quotedName, index, unorderedKeyCount = 0 } = suggestion;
  if (!isValid || structure.tableOid !== tableOid || accessMethod !== index.accessMethod) return false;
  // The server may print an expression in another way than it was written. Only the name then shows it.
  const hasExpression = index.keys.some((key) => key.includes("(")) || Boolean(index.predicate);
  if (hasExpression && structure.quotedName === quotedName) return true;
  const clauses = parseDefinition(definition, structure);
  if (
    structure.predicate !== null &&
    (!index.predicate || plain(clauses?.where ?? "") !== plain(`WHERE ${index.predicate}`))
  )
    return false;
  // Until its definition has been read, the listing tells only its plain columns.
  const keys = clauses ? splitList(clauses.keys).map(readKey) : structure.keys;
  const columns = [...keys.map(({ value }) => value), ...structure.included];
  return (
    hasKeys(
      keys,
      index.keys.map(readKey),
      accessMethodOf(existing).hasKeyOrder ? unorderedKeyCount : index.keys.length,
    ) && (index.included ?? []).every((column) => columns.includes(plain(column)))
  );
}
