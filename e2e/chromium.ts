import { findProgram, isProgram } from "../server/platform/local-postgres/program.ts";

export function findChromium(): string {
  const chosen = process.env.LEAFWATCH_CHROMIUM;
  if (chosen && isProgram(chosen)) return chosen;
  // The headless shell draws the same pages with a fifth less CPU.
  const names = chosen ? [chosen] : ["chromium-headless-shell", "chromium", "chromium-browser"];
  const found = names.map((name) => findProgram(name)).find(Boolean);
  if (!found) throw new Error("Chromium was not found. Install it, or set LEAFWATCH_CHROMIUM to its path.");
  return found;
}
