/** The first error at one of these paths or below it, as of a list's item. */
export function errorUnder(errors: Record<string, string>, ...paths: string[]): string | undefined {
  return Object.entries(errors).find(([field]) =>
    paths.some((path) => `${field}.`.startsWith(`${path}.`)),
  )?.[1];
}
