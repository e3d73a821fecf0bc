export function commaSeparated(text: string): string[] {
  return text.split(",").flatMap((item) => item.trim() || []);
}
