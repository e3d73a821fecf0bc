/** A server or a channel, as a filter offers it. */
export interface Named {
  id: number;
  name: string;
}

/** So that a client component is not sent the rest. */
export function onlyNames(items: Named[]): Named[] {
  return items.map(({ id, name }) => ({ id, name }));
}
