/** Takes the commas out of 20,000, as Leafwatch writes it. Any other comma stays, so 1,5 is never read as 15. */
export function withoutGrouping(text: string): string {
  return /^[1-9]\d{0,2}(,\d{3})+(\.\d+)?$/.test(text) ? text.replaceAll(",", "") : text;
}
