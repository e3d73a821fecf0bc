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
