import { type IndexKey, type IndexStructure, isComplete } from "../catalog/model/structure.ts";
import { listItems, parseDefinition } from "../findings/actions/sql-text.ts";
import { type IndexColumns, UNREAD_EXPRESSION } from "./model.ts";

function keyInCatalog({ value, isExpression, isDescending }: IndexKey): string {
  return `${isExpression ? UNREAD_EXPRESSION : value}${isDescending ? " DESC" : ""}`;
}

/** Only the definition has the text of expressions. The catalog stands in while that is unread or out of date. */
export function columnsOf(definition: string | null, structure: IndexStructure): IndexColumns | null {
  const clauses = parseDefinition(definition, structure);
  if (clauses) {
    return {
      keys: listItems(clauses.keys),
      included: listItems(clauses.include),
      predicate: clauses.where.slice(" WHERE ".length) || null,
    };
  }
  // 0.1.0 stored the columns' numbers.
  if (!isComplete(structure)) return null;
  const { keys, included, predicate } = structure;
  return { keys: keys.map(keyInCatalog), included, predicate: predicate && "(a condition)" };
}
