import type * as Library from "libpg-query";
import type { Node } from "libpg-query";

// PostgreSQL's own parser and scanner. The library's grammar also takes a parameter in a typed literal and in
// EXTRACT, where the server's does not.

/** A longer text is not parsed. */
export const MOST_TEXT_BYTES = 256 * 1024;
/** Of the parse tree, so that code may walk it by recursion. An operator or a UNION adds one or two levels. */
const MOST_TREE_LEVELS = 1000;

/** The scanner's own codes. */
const TOKEN_KINDS: Record<number, Token["kind"]> = {
  ...{ 258: "name", 259: "name", 260: "number", 266: "integer", 267: "parameter" },
  ...{ 261: "string", 262: "string", 263: "string", 264: "string", 275: "comment", 276: "comment" },
};

/** PostgreSQL 18 writes this after the first constant of a list, in place of the others. */
const COLLAPSED_LIST = "/*, ... */";

export interface Token {
  kind: "keyword" | "name" | "integer" | "number" | "string" | "parameter" | "comment" | "symbol";
  /** Change it to change what `textOf` writes. */
  text: string;
  /** A keyword in lower case, or a symbol. Empty for the rest, and for a keyword that serves as a name after a dot. */
  word: string;
  /** The white space before it. Comments count as one space. */
  space: string;
  /** In bytes of UTF-8, as the locations in the tree are. */
  location: number;
  /** How many parentheses and brackets are open around it. */
  depth: number;
}

export interface Parsed {
  /** One for each statement in the text. */
  trees: Node[];
  /** Without comments, other than `COLLAPSED_LIST`. */
  tokens: Token[];
  /** The place in `tokens` of what starts at a location of the tree, or -1. */
  placeOf(location: number | undefined): number;
}

export type Parse = (text: string) => Parsed | "too-large" | "unparsable";

function tokensOf(library: typeof Library, text: string): Token[] {
  const bytes = Buffer.from(text);
  const tokens: Token[] = [];
  let [lastEnd, depth] = [0, 0];
  for (const { start, end, text, tokenType, keywordKind } of library.scanSync(bytes.toString()).tokens) {
    const kind = keywordKind > 0 ? "keyword" : (TOKEN_KINDS[tokenType] ?? "symbol");
    const last = tokens.at(-1);
    if (kind === "comment" && !(text === COLLAPSED_LIST && last?.kind === "parameter")) continue;
    const word = kind === "symbol" || (kind === "keyword" && last?.word !== ".") ? text.toLowerCase() : "";
    const gap = bytes.toString("latin1", lastEnd, start);
    if (word === ")" || word === "]") depth -= 1;
    tokens.push({ kind, text, word, space: /^[ \t\r\n]*$/.test(gap) ? gap : " ", location: start, depth });
    if (word === "(" || word === "[") depth += 1;
    lastEnd = end;
  }
  return tokens;
}

function isTooDeep(tree: object): boolean {
  let level = [tree];
  for (let levels = 0; level.length > 0; levels += 1) {
    if (levels > MOST_TREE_LEVELS) return true;
    level = level.flatMap((node) => Object.values(node).filter((part) => typeof part === "object" && part));
  }
  return false;
}

/** The library is large, and only some commands need it. */
export async function loadParser(): Promise<Parse> {
  const library = await import("libpg-query");
  await library.loadModule();
  return (text) => {
    if (Buffer.byteLength(text) > MOST_TEXT_BYTES) return "too-large";
    try {
      const trees = (library.parseSync(text).stmts ?? []).flatMap(({ stmt }) => stmt ?? []);
      if (isTooDeep(trees)) return "too-large";
      const tokens = tokensOf(library, text);
      const places = new Map(tokens.map(({ location }, place) => [location, place]));
      // The library leaves out a field that is zero.
      return { trees, tokens, placeOf: (location = 0) => places.get(location) ?? -1 };
    } catch (error) {
      // The message may quote the text, so it goes no further.
      return /^(stack depth|memory exhausted)/.test((error as Error).message) ? "too-large" : "unparsable";
    }
  };
}

/** Tokens that were changed get a space where they would otherwise run together. */
export function textOf(tokens: Pick<Token, "text" | "space">[]): string {
  const parts: string[] = [];
  let last = "";
  for (const { text, space } of tokens) {
    if (text === "") continue;
    const wouldJoin = /[\w$\P{ASCII}]/u.test(last) && /^[\w$\P{ASCII}]/u.test(text);
    parts.push(last === "" ? "" : space || (wouldJoin ? " " : ""), text);
    last = text.slice(-1);
  }
  return parts.join("");
}

/** Answers with a parameter that the text does not have yet, each time that it is called. */
export function newParameters(tokens: Token[]): () => string {
  let last = 0;
  // A token that was changed may hold several.
  for (const { kind, text } of tokens)
    if (kind !== "string" && text.includes("$"))
      for (const [, digits] of text.matchAll(/\$(\d{1,9})/g)) last = Math.max(last, Number(digits));
  return () => `$${++last}`;
}
