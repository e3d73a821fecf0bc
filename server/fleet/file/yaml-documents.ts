import {
  type Alias,
  Composer,
  type CST,
  type Document,
  isAlias,
  isCollection,
  isPair,
  isScalar,
  Lexer,
  type LineCounter,
  Parser,
} from "yaml";
import { formatCount } from "../../platform/format/quantities.ts";
import { Problem } from "../../platform/model/problem.ts";
import { MAX_IMPORT_SERVERS } from "../model/import.ts";
import { tooLarge } from "./values.ts";

// A syntax tree takes hundreds of times the memory of its text, so its size is limited while it is built.

export const MAX_YAML_DEPTH = 20;
/** Keys, values and list items. It allows each of 1,000 servers every field, and long lists. */
const MAX_YAML_VALUES = 120_000;
/** Punctuation, line breaks and runs of spaces count too. */
const MAX_TOKENS = 4 * MAX_YAML_VALUES;

function tooDeep(): Problem {
  return new Problem("too-large", `The file is nested more than ${MAX_YAML_DEPTH} levels deep.`, {
    fix: "Look for brackets that are not closed, and for aliases of aliases.",
  });
}

function tooManyValues(): Problem {
  return tooLarge(`${formatCount(MAX_YAML_VALUES)} keys and values, counting an alias as what it stands for`);
}

function* limitedTokens(text: string, lines: LineCounter): Generator<CST.Token> {
  const parser = new Parser(lines.addNewLine);
  lines.addNewLine(0);
  let [tokenCount, valueCount] = [0, 0];
  for (const lexeme of new Lexer().lex(text)) {
    // Each of these comes before a key, a value or an item.
    if (/^[-?:,[{]$/.test(lexeme) && ++valueCount > MAX_YAML_VALUES) throw tooManyValues();
    if (++tokenCount > MAX_TOKENS) throw tooLarge(`${formatCount(MAX_TOKENS)} words, marks and line breaks`);
    for (const token of parser.next(lexeme)) {
      yield token;
      // What follows a stray token would only be more of them.
      if (token.type === "error") return;
    }
    // The stack also holds the document and the current value.
    if (parser.stack.length > MAX_YAML_DEPTH + 2) throw tooDeep();
  }
  yield* parser.end();
}

export function parseDocuments(text: string, lines: LineCounter): Document.Parsed[] {
  const documents: Document.Parsed[] = [];
  for (const document of new Composer({ uniqueKeys: false }).compose(limitedTokens(text, lines))) {
    if (documents.push(document) > 2 * MAX_IMPORT_SERVERS)
      throw tooLarge(`${formatCount(2 * MAX_IMPORT_SERVERS)} documents`);
  }
  return documents;
}

interface Extent {
  values: number;
  depth: number;
}

/** Applies the same limits to the documents as they would be with every alias written out. */
export function limitAliases(documents: Document.Parsed[], targets: Map<Alias, unknown>): void {
  const anchored = new Map<unknown, Extent>();
  function measure(node: unknown): Extent {
    // An anchor comes before its aliases, so only one that contains its own alias is not measured yet.
    if (isAlias(node)) return anchored.get(targets.get(node)) ?? { values: 1, depth: 0 };
    // Text may be a list of patterns.
    const extent = { values: isScalar(node) ? (node.source ?? "").split(/[,;]/).length : 1, depth: 0 };
    const items: unknown[] = isCollection(node) ? node.items : [];
    for (const child of items.flatMap((item) => (isPair(item) ? [item.key, item.value] : [item]))) {
      const { values, depth } = measure(child);
      extent.values += values;
      extent.depth = Math.max(extent.depth, depth + 1);
    }
    if (extent.depth > MAX_YAML_DEPTH) throw tooDeep();
    if ((isScalar(node) || isCollection(node)) && node.anchor) anchored.set(node, extent);
    return extent;
  }
  const total = documents.reduce((sum, { contents }) => sum + measure(contents).values, 0);
  if (total > MAX_YAML_VALUES) throw tooManyValues();
}
