import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { AxeBuilder } from "@axe-core/playwright";
import { expect, type Page } from "@playwright/test";

const LOOKS = [
  { colorScheme: "dark", width: 390 },
  { colorScheme: "light", width: 1280 },
] as const;

const AXE = readFileSync(createRequire(import.meta.url).resolve("axe-core/axe.min.js"), "utf8");

/** Runs axe in light and dark, and checks that the page fits a phone. It leaves the page wide. */
export async function audit(page: Page, name: string) {
  // Left to itself, AxeBuilder sends and compiles its 1.3 MB twice for each look.
  if (!(await page.evaluate(() => "axe" in window))) await page.evaluate(AXE);
  for (const { colorScheme, width } of LOOKS) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height: 900 });
    await expect
      .poll(() => page.evaluate(() => document.documentElement.scrollWidth), `${name} fits`)
      .toBeLessThanOrEqual(width);
    const flushTables = await page.locator("table:has(thead)").evaluateAll((tables) =>
      tables.flatMap((table) => {
        const first = [...table.querySelectorAll("th")].find((cell) => cell.checkVisibility());
        if (!first || !table.parentElement) return [];
        const isPadded = [first, table.parentElement].some(
          (box) => getComputedStyle(box).paddingLeft !== "0px",
        );
        return isPadded ? [] : [table.ariaLabel];
      }),
    );
    expect.soft(flushTables, `${name}: tables whose text touches their edge`).toEqual([]);
    // Legacy mode spares a helper tab for each audit, and differs only where there are frames.
    const axe = new AxeBuilder({ page, axeSource: ";" })
      .setLegacyMode()
      .options({ resultTypes: ["violations"] });
    const { violations } = await axe.analyze();
    const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
    expect
      .soft(
        serious.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`)),
        `${name}, ${colorScheme}`,
      )
      .toEqual([]);
  }
}
