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
