/** "40× fewer", "3× as much", "12% more" or "as many". `ratio` is after over before. */
export function formatChange(ratio: number, lower: "fewer" | "less"): string {
  const same = lower === "fewer" ? "as many" : "as much";
  const times = (factor: number): string => `${Number(factor.toPrecision(2)).toLocaleString("en-US")}×`;
  if (ratio === 0) return `100% ${lower}`;
  if (ratio <= 0.5) return `${times(1 / ratio)} ${lower}`;
  if (ratio >= 2) return `${times(ratio)} ${same}`;
  const percent = Math.round(100 * Math.abs(ratio - 1));
  return percent === 0 ? same : `${percent}% ${ratio < 1 ? lower : "more"}`;
}
