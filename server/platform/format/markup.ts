/** Text that is already safe to put in a page. Only `html` makes it. */
class Markup {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }
}
export type Html = Markup;

/** Null and false leave nothing, so that a part can stand behind `&&`. */
export type Content = Html | string | null | undefined | false | readonly Content[];

function render(content: Content): string {
  if (content instanceof Markup) return content.text;
  // A parser would turn a bare carriage return into a line feed, and so change a name in a statement.
  if (typeof content === "string") return content.replace(/[&<>"'\r]/g, (sign) => `&#${sign.charCodeAt(0)};`);
  return content ? content.map(render).join("") : "";
}

/** Every string that is put in is escaped, for an element's text or a quoted attribute. */
export function html(parts: TemplateStringsArray, ...contents: Content[]): Html {
  return new Markup(parts.map((part, at) => part + render(contents[at])).join(""));
}

/** The columns line up, so that it reads as plain text too. A short row is filled with empty cells. */
export function markdownTable(heading: string[], rows: string[][]): string {
  const table = [heading, ...rows].map((row) =>
    heading.map((_, column) => (row[column] ?? "").replaceAll("|", "\\|")),
  );
  const widths = heading.map((_, column) => Math.max(3, ...table.map((row) => row[column]?.length ?? 0)));
  const line = (cells: string[]): string =>
    `| ${cells.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join(" | ")} |`;
  const [first = [], ...rest] = table;
  return [first, widths.map((width) => "-".repeat(width)), ...rest].map(line).join("\n");
}
