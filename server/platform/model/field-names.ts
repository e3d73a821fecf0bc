// SQL writes leaf_pages where TypeScript writes leafPages. Rows come by the thousand, so names are remembered.

function remembering(rename: (name: string) => string): (name: string) => string {
  const names = new Map<string, string>();
  return (name) => names.get(name) ?? (names.set(name, rename(name)).get(name) as string);
}

const camelName = remembering((name) => name.replace(/_(.)/g, (_, first: string) => first.toUpperCase()));
const snakeKey = remembering((name) => JSON.stringify(name.replace(/[A-Z]/g, "_$&").toLowerCase()));

export function camelCased(fields: object): Record<string, unknown> {
  const renamed: Record<string, unknown> = {};
  for (const name in fields) renamed[camelName(name)] = fields[name as keyof object];
  return renamed;
}

/** Leaves out the nulls, which halves the text. */
export function snakeCasedJson(fields: object): string {
  let json = "";
  for (const name in fields) {
    const value: unknown = fields[name as keyof object];
    if (value !== null) json += `,${snakeKey(name)}:${JSON.stringify(value)}`;
  }
  return `{${json.slice(1)}}`;
}
