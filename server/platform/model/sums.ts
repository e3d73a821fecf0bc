export function sum(values: readonly number[]): number {
  return values.reduce((total, value) => total + value, 0);
}

export function sumOf<Item>(items: readonly Item[], part: (item: Item) => number): number {
  return sum(items.map(part));
}
