import { z } from "zod";

/** Text that PostgreSQL can hold: neither a NUL nor half of a surrogate pair, which JSON can write as \ud800. */
export function text(maxLength: number): z.ZodString {
  return z
    .string()
    .max(maxLength, `Use at most ${maxLength} characters.`)
    .refine((value) => !value.includes("\0"), "Remove the NUL character.")
    .refine((value) => !/\p{Cs}/u.test(value), "It holds half of a character. Type it again.");
}

/** For a name or a password. U+FFFD stands for a character that a file, a pipe or a terminal has lost. */
export function intactText(maxLength: number): z.ZodString {
  return text(maxLength).refine(
    (value) => !value.includes("\uFFFD"),
    'A character in it was not in UTF-8, and is lost. Give it as UTF-8: in a spreadsheet, save as "CSV UTF-8".',
  );
}

/** Lower case, so that "Prod" on a server and "prod" in a route cannot miss each other. */
export const tagInput = intactText(50)
  .trim()
  .toLowerCase()
  .min(1, "A tag cannot be empty.")
  .regex(/^[^,\p{Cc}]*$/u, "A tag cannot hold a comma or a line break.");

export const tagsInput = z
  .array(tagInput, "Give a list of tags.")
  .max(20, "Give at most 20 tags.")
  .transform((tags) => [...new Set(tags)]);

/** Takes the commas out of 20,000, as Leafwatch writes it. Any other comma stays, so 1,5 is never read as 15. */
export function withoutGrouping(text: string): string {
  return /^[1-9]\d{0,2}(,\d{3})+(\.\d+)?$/.test(text) ? text.replaceAll(",", "") : text;
}

/** By hand, since a regular expression of many stars can take exponential time. */
export function matchesPattern(pattern: string, name: string): boolean {
  const characters = [...name];
  // Entry n says whether the pattern so far matches the first n characters.
  let matches = [true, ...characters.map(() => false)];
  for (const symbol of pattern) {
    const first = matches.indexOf(true);
    if (first < 0) return false;
    const before = matches;
    matches = before.map((_, n) =>
      symbol === "*"
        ? n >= first
        : before[n - 1] === true && (symbol === "?" || symbol === characters[n - 1]),
    );
  }
  return matches.at(-1) === true;
}
