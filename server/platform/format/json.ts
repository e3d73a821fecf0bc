function isPlainObject(value: unknown): value is object {
  return typeof value === "object" && value !== null && Object.getPrototypeOf(value) === Object.prototype;
}

/** The text of `JSON.stringify(value, null, 2)`, with each item of a list as a piece of its own. */
export function* jsonPieces(value: unknown, lineStart = "\n"): Iterable<string> {
  const inner = `${lineStart}  `;
  const fields = isPlainObject(value) ? Object.entries(value).filter(([, one]) => one !== undefined) : [];
  if (Array.isArray(value) && value.length > 0) {
    for (const [at, item] of value.entries())
      yield `${at === 0 ? "[" : ","}${inner}${JSON.stringify(item, null, 2).replaceAll("\n", inner)}`;
    yield `${lineStart}]`;
  } else if (fields.length > 0) {
    for (const [at, [name, field]] of fields.entries()) {
      yield `${at === 0 ? "{" : ","}${inner}${JSON.stringify(name)}: `;
      yield* jsonPieces(field, inner);
    }
    yield `${lineStart}}`;
  } else yield JSON.stringify(value);
}
