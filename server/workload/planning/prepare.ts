import type { RangeVar, SelectStmt } from "libpg-query";
import { identifier } from "../../platform/connections/sql.ts";
import { type ColumnTypes, typeName } from "../sql/expression-types.ts";
import { dropRowLocks, hideCalls, mendSyntax, rejoinParameters, splitParameters } from "../sql/mend.ts";
import { parameterTypes } from "../sql/parameter-types.ts";
import { type Parse, type Parsed, textOf } from "../sql/parser.ts";
import { as, findAll, lastNameOf } from "../sql/tree.ts";
import { asSelect, effectsOf, relationsOf, writeNodesOf } from "../sql/writes.ts";
import type { ConstantFunction } from "./catalog.ts";
import type { Item } from "./explain.ts";
import type { UsedIndex, Write } from "./model.ts";
import type { Resolution } from "./resolve.ts";

// From a statement whose names are resolved, to what the server is asked to plan.

/** The protocol's own limit. */
const MOST_PARAMETERS = 65_535;
/** Of all the lists of types for one statement together. */
const MOST_DECLARED_TYPES = 100_000;

const CLOCK_TYPES = new Map([
  ...["now", "transaction_timestamp", "statement_timestamp", "current_timestamp"].map(
    (name) => [name, "timestamptz"] as const,
  ),
  ["localtimestamp", "timestamp"],
  ["current_date", "date"],
]);

export interface Prepared {
  item: Item;
  tree: SelectStmt;
}

export function writesOf({ trees }: Parsed, { relations }: Resolution): Write[] {
  return writeNodesOf(trees).flatMap((node) => {
    const found = relations.get(node.statement.relation);
    const table = found && { oid: found.oid, schema: found.schema, name: found.name };
    return table ? effectsOf(node).map((effect) => ({ table, ...effect })) : [];
  });
}

/** The unique indexes that ON CONFLICT checks: the one named, those on its columns, or else all. */
export function arbitersOf({ trees }: Parsed, { relations }: Resolution): UsedIndex[] {
  return writeNodesOf(trees).flatMap(({ statement: { relation, onConflictClause } }) => {
    const table = relations.get(relation);
    if (!table || !onConflictClause) return [];
    const { infer } = onConflictClause;
    const keyOf = (columns: string[]): string => JSON.stringify([...new Set(columns)].sort());
    const key = keyOf(findAll("IndexElem", infer?.indexElems).map(({ name = "" }) => name));
    return table.uniqueIndexes
      .filter(({ name, columns }) => !infer || name === infer.conname || keyOf(columns) === key)
      .map(({ name }) => ({ schema: table.schema, name, table: table.name }));
  });
}

function columnTypesOf({ relations }: Resolution): ColumnTypes {
  return (table, name) => {
    for (const [{ alias, relname }, { columns }] of relations) {
      const isMeant = table === undefined || table === (alias?.aliasname ?? relname);
      const column = isMeant && columns.find((one) => one.name === name);
      if (column) return typeName(column.type, column.isArray);
    }
    return undefined;
  };
}

/** Whether it names a date or a time that leads a B-tree, at whose ends the planner might look for the current time. */
function namesIndexedTime({ trees }: Parsed, { relations }: Resolution): boolean {
  const named = new Set(findAll("ColumnRef", trees).map(({ fields }) => lastNameOf(fields)));
  return [...relations.values()].some(({ columns }) =>
    columns.some(
      ({ name, type, leadsBtree }) => leadsBtree && named.has(name) && /^(date|timestamp)/.test(type[1]),
    ),
  );
}

/** The statement as one SELECT that the server's grammar takes. It uses up `parsed`. */
export function selectTextOf(parsed: Parsed, resolution: Resolution, functions: ConstantFunction[]): string {
  mendSyntax(parsed);
  const hidesClock = namesIndexedTime(parsed, resolution);
  hideCalls(parsed, (names) => {
    const [name = "", qualifier] = names.toReversed();
    const clockType = (qualifier ?? "pg_catalog") === "pg_catalog" && CLOCK_TYPES.get(name);
    if (clockType) return hidesClock ? clockType : undefined;
    return (qualifier ? [qualifier] : resolution.searchPath).flatMap((schema) =>
      functions.filter((one) => one.schema === schema && one.name === name),
    )[0]?.type;
  });
  dropRowLocks(parsed);
  return asSelect(parsed, (relation) => resolution.relations.get(relation)?.kind !== "v");
}

/** `complaint` is the server's error about types in the first try. The second has many lists of types to choose from. */
export function prepare(
  parse: Parse,
  selectText: string,
  resolution: Resolution,
  complaint?: string,
): Prepared | "unparsable" | "too-large" {
  const draft = parse(selectText);
  if (typeof draft === "string") return draft;
  splitParameters(draft, complaint !== undefined);
  rejoinParameters(draft);
  const text = textOf(draft.tokens);
  const parsed = text === selectText ? draft : parse(text);
  if (typeof parsed === "string") return parsed;
  const tree = as("SelectStmt", parsed.trees[0]);
  if (!tree || parsed.trees.length > 1 || writeNodesOf(tree).length > 0) return "unparsable";
  if (findAll("ParamRef", tree).some(({ number = 0 }) => number > MOST_PARAMETERS)) return "too-large";

  const variants = parameterTypes(parsed.trees, columnTypesOf(resolution), complaint);
  const nameOf = ({ schemaname, relname = "" }: RangeVar): string =>
    identifier(...(schemaname ? [schemaname] : []), relname).text;
  const read = new Set(relationsOf(tree).map(nameOf));
  const oids = new Map(
    [...resolution.relations]
      .map(([name, { oid }]) => [nameOf(name), oid] as const)
      .filter(([name]) => read.has(name)),
  );
  const item = {
    text,
    searchPath: [...resolution.searchPath.map((schema) => identifier(schema).text), "pg_temp"].join(", "),
    variants: variants.slice(0, Math.ceil(MOST_DECLARED_TYPES / (1 + (variants[0]?.length ?? 0)))),
    names: [...oids.keys()],
    oids: [...oids.values()],
  };
  return { item, tree };
}
