// Which statements a change to a table's indexes can affect. A statement that scans no index has no stored plan to
// tell, so this goes by the names in its text. Taking in one too many costs little: each is judged by itself.

export interface Mentions {
  names: Set<string>;
  isWrite: boolean;
}

/** `text` is normalized, so it has no strings and no comments. */
export function readMentions(text: string): Mentions {
  const tokens = text.match(/(?:"[^"]*")+|[\p{L}\p{N}_$]+/gu) ?? [];
  const words = tokens.map((token) =>
    token.startsWith('"') ? token : token.replace(/[A-Z]/g, (one) => one.toLowerCase()),
  );
  const writes = (word: string, at: number): boolean =>
    ["insert", "delete", "merge"].includes(word) ||
    (word === "update" && !["for", "key"].includes(words[at - 1] ?? ""));
  return {
    names: new Set(
      words.map((word) => (word.startsWith('"') ? word.slice(1, -1).replaceAll('""', '"') : word)),
    ),
    isWrite: words.some(writes),
  };
}

/** A write to a table that a foreign key points to looks up the referencing rows, through an index if there is one. */
export function isReached({ names, isWrite }: Mentions, referencedNames: string[]): boolean {
  return isWrite && referencedNames.some((name) => names.has(name));
}
