/** A server or a channel, as a filter offers it. */
export interface Named {
  id: number;
  name: string;
}

/** So that a client component is not sent the rest. */
export function onlyNames(items: Named[]): Named[] {
  return items.map(({ id, name }) => ({ id, name }));
}

export function idOptions(items: Named[]): { value: string; label: string }[] {
  return items.map(({ id, name }) => ({ value: String(id), label: name }));
}

export function labelOptions<Value extends string>(
  labels: Record<Value, string>,
): { value: Value; label: string }[] {
  return Object.entries<string>(labels).map(([value, label]) => ({ value: value as Value, label }));
}

export function plainOptions<Value extends string>(
  values: readonly Value[],
): { value: Value; label: string }[] {
  return values.map((value) => ({ value, label: value }));
}
