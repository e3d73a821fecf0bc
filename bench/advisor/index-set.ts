/** A change to a workload's indexes. */
export interface IndexSet {
  /** Each is the text after `CREATE INDEX ON`. */
  create: string[];
  drop: string[];
}

export const tableOf = (definition: string): string => definition.split(" ")[0] as string;

/** The planner has no statistics for an expression until its table is analyzed. */
export function createStatement(definition: string, name = ""): string {
  const hasExpression = /\([^)]*\(/.test(definition);
  return `CREATE INDEX ${name} ON ${definition};${hasExpression ? ` ANALYZE ${tableOf(definition)};` : ""}`;
}

export function scriptOf({ create, drop }: IndexSet): string {
  return [
    ...create.map((definition) => createStatement(definition)),
    ...drop.map((name) => `DROP INDEX ${name};`),
  ].join("\n");
}
