import { expect, type Locator, type Page } from "@playwright/test";

export function region(page: Page, name: string): Locator {
  return page.getByRole("region", { name, exact: true });
}

export function field(scope: Page | Locator, label: string): Locator {
  return scope.getByLabel(label, { exact: true });
}

export function button(scope: Page | Locator, name: string): Locator {
  return scope.getByRole("button", { name, exact: true });
}

export function rows(page: Page, table: string): Locator {
  return page.getByRole("table", { name: table, exact: true }).locator("tbody tr");
}

export async function openIndex(page: Page, name: string): Promise<void> {
  await rows(page, "Indexes").getByRole("link", { name, exact: true }).click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText(name);
}

export async function openServerTab(page: Page, name: string): Promise<void> {
  const tab = page.getByRole("navigation", { name: "Server" }).getByRole("link", { name });
  await tab.click();
  await expect(tab).toHaveAttribute("aria-current", "page");
}

export interface DrawnPoint {
  x: number;
  y: number;
  /** Its height, read against the chart's axis: 0 at the bottom and 1 at the top. */
  fraction: number;
}

/** Where on the screen a chart's line has its corners, segment by segment. */
export async function drawnSegments(chart: Locator): Promise<DrawnPoint[][]> {
  await chart.scrollIntoViewIfNeeded();
  const line = ".line-first path.recharts-line-curve";
  await chart.locator(line).waitFor({ state: "attached" });
  // Found and read in one step, since a refresh may replace the line.
  return chart.evaluate((element, selector) => {
    const path = element.querySelector(selector) as SVGPathElement;
    const svg = path.ownerSVGElement as SVGSVGElement;
    const { left, top } = svg.getBoundingClientRect();
    const grid = [...svg.querySelectorAll(".recharts-cartesian-grid line")].map((line) =>
      Number(line.getAttribute("y1")),
    );
    const [highest, lowest] = [Math.min(...grid), Math.max(...grid)];
    const segments = (path.getAttribute("d") ?? "").split("M").slice(1);
    return segments.map((segment) =>
      segment.split("L").map((corner) => {
        const [x = 0, y = 0] = corner.split(",").map(Number.parseFloat);
        return { x: left + x, y: top + y, fraction: (lowest - y) / (lowest - highest) };
      }),
    );
  }, line);
}

/** Points at the line's first (0) or last (-1) corner until the tooltip first says `text`, and gives that corner. */
export async function expectTooltip(chart: Locator, position: 0 | -1, text: string): Promise<DrawnPoint> {
  let point: DrawnPoint | undefined;
  await expect(async () => {
    point = (await drawnSegments(chart)).flat().at(position);
    await chart.page().mouse.move(
      point?.x ?? 0,
      await chart
        .locator(".recharts-wrapper")
        .boundingBox()
        .then((box) => (box?.y ?? 0) + 80),
      { steps: 2 },
    );
    await expect(chart.getByRole("tooltip").getByRole("definition").first()).toHaveText(text, {
      timeout: 1000,
    });
  }).toPass({ timeout: 30_000 });
  return point as DrawnPoint;
}

export async function openIndexTab(page: Page, name: string): Promise<void> {
  const tab = page.getByRole("navigation", { name: "Index", exact: true }).getByRole("link", { name });
  await tab.click();
  await expect(tab).toHaveAttribute("aria-current", "page");
}

/** An idle page refreshes every 15 seconds, and at once when the user comes back to its tab. */
export async function comeBackToTab(page: Page): Promise<void> {
  await page.evaluate(() => document.dispatchEvent(new Event("visibilitychange")));
}
