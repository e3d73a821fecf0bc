import pg from "pg";

/** SQL text in which every outside value is already quoted. */
export interface Sql {
  readonly text: string;
}

type Value = Sql | string | number | boolean | null;

function render(value: Value): string {
  if (value === null) return "NULL";
  if (typeof value === "string") return pg.escapeLiteral(value);
  if (typeof value === "boolean") return String(value);
  if (typeof value === "object") return value.text;
  if (!Number.isFinite(value)) throw new RangeError(`${value} cannot be written in SQL.`);
  return value < 0 ? `(${value})` : String(value);
}

/**
 * Values are quoted here and not bound, so that a statement can travel in one message with its settings.
 * That leaves no moment at which the server waits for us inside a transaction.
 */
export function sql(parts: TemplateStringsArray, ...values: Value[]): Sql {
  return {
    text: values.reduce<string>((text, value, at) => text + render(value) + parts[at + 1], parts[0] ?? ""),
  };
}

/** Text that is SQL already: our own, or quoted by the server. */
export function raw(text: string): Sql {
  return { text };
}

export function joined(parts: Sql[], separator = ", "): Sql {
  return raw(parts.map(({ text }) => text).join(separator));
}

export function identifier(...names: string[]): Sql {
  return { text: names.map((name) => pg.escapeIdentifier(name)).join(".") };
}

/** An array literal, to be cast. */
export function numbers(values: readonly number[]): Sql {
  return sql`${`{${values.join(",")}}`}`;
}
