import { chmod, mkdir, readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import type { Page } from "@playwright/test";
import { describeOutcome, formatComparison, formatPublished, formatRunTime } from "../server/lab/format.ts";
import type { LabCell, LabRun, PublishedFigure } from "../server/lab/model.ts";
import { formatCount, formatRatio, isTooWide } from "../server/platform/format/quantities.ts";
import { listProcesses } from "../server/platform/local-postgres/processes.ts";
import { createScratchFolder } from "../server/platform/local-postgres/scratch-folder.ts";
import { audit } from "./audit.ts";
import { test as base, expect } from "./fixtures.ts";
import { button, field, region, rows } from "./screen.ts";

const test = base.extend<{ folder: string }>({
  // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's needs from this pattern
  folder: async ({}, use) => {
    const scratch = await createScratchFolder();
    const folder = join(scratch.path, "lab");
    await mkdir(folder);
    // Under root, PostgreSQL runs as another user.
    await chmod(folder, 0o755);
    await use(folder);
    await scratch.remove();
  },
});

async function processesNaming(folder: string) {
  return (await listProcesses()).filter(({ command }) => command.includes(folder));
}

async function fillForm(page: Page, folder: string, ticks: string[]) {
  await field(page, "Folder").fill(folder);
  await field(page, "Rounds").fill("3");
  await button(page, "Filters").click();
  await field(page, "Rows").fill("20k");
  for (const label of ["Primary key", "Random", "OS cache", "Shared buffers", "worker", ...ticks])
    await field(page, label).check();
}

async function start(page: Page): Promise<number> {
  await button(page, "Start run").click();
  await page.waitForURL(/\/lab\/\d+$/);
  return Number(page.url().split("/").at(-1));
}

test("a lab is run, read, exported, cancelled, resumed, compared and removed, and leaves nothing behind", async ({
  page,
  leafwatch,
  folder,
}) => {
  const read = (id: number) => leafwatch.call<LabRun>("GET", `/lab-runs/${id}`);
  const leftBehind = async () => [...(await readdir(folder)), ...(await processesNaming(folder))];
  const preview = page.getByRole("status", { name: "Preview" });
  const progress = region(page, "Progress");
  const toLab = page.getByRole("navigation", { name: "Main" }).getByRole("link", { name: "Lab" });

  await test.step("the form says what is wrong, and what a run would take", async () => {
    await page.goto("/lab");
    await expect(region(page, "Lab runs")).toContainText("No runs yet");
    await field(page, "Rounds").fill("1");
    await expect(field(page, "Rounds")).toHaveAccessibleDescription(/from 2 to 200/);
    await expect(button(page, "Start run")).toBeDisabled();
    const ticks = ["pgstatindex", "Sampled scan", "pg_prewarm", "PostgreSQL 18", "32 kB", "128 kB"];
    await fillForm(page, join(folder, "absent"), ticks);
    await expect(field(page, "Folder")).toHaveAccessibleDescription(/does not exist\. Pick a folder/);
    await field(page, "Folder").fill(folder);
    await expect(preview).toContainText(`free in ${folder}.`);
    await expect(preview).toContainText("7 cells, about");
  });

  const firstId = await start(page);
  await expect(progress).toContainText(/of 7 cells/);
  await expect(progress).toBeHidden({ timeout: 120_000 });
  const first = await read(firstId);
  expect(first.status).toBe("succeeded");
  expect(await leftBehind()).toEqual([]);
  const cellsOf = (workload: string) => first.cells.filter((cell) => cell.workload === workload);

  await test.step("the page shows the API's figures", async () => {
    await expect(region(page, "Verdict")).toContainText(first.gains[0] as string);
    expect(first.gains[0]).toMatch(/^Reading one index from the OS cache takes .* with the streaming patch/);
    expect(first.cells.map(({ cpuTime }) => cpuTime)).not.toContain(null);
    await expect(region(page, "Advice").getByRole("listitem")).toHaveText(first.advice);
    const [cached, buffered] = cellsOf("pgstatindex") as [LabCell, LabCell];
    const tile = (cell: LabCell) =>
      `${formatRatio(cell.ratio)} ${describeOutcome(cell).replace("difference", "diff.")}`;
    await expect(rows(page, "Heat map").getByRole("cell")).toHaveText([tile(cached), tile(buffered)]);

    const pair = page.getByRole("list", { name: "Pairs" }).getByRole("listitem").first();
    for (const text of [
      `Stock pgstattuple${formatRunTime(cached.stockMedianMs)}`,
      `Streaming off${formatRunTime(cached.baselineMedianMs)}${formatCount(cached.baselineReadCalls)} read calls`,
      `Streaming on${formatRunTime(cached.candidateMedianMs)}${formatCount(cached.candidateReadCalls)} read calls`,
      `${formatComparison(cached)}${describeOutcome(cached)}`,
    ])
      await expect(pair).toContainText(text);

    const [sampled] = cellsOf("sample") as [LabCell];
    await page.getByRole("radio", { name: "Sampled scan" }).click();
    await expect(page).toHaveURL(/bars\.workload=sample/);
    await page.reload();
    await expect(pair).toContainText(`Exact${formatRunTime(sampled.baselineMedianMs)}`);
    await expect(rows(page, "Sample errors").first()).toContainText(
      `${sampled.sampleError?.densityPoints.toFixed(2)}± ${sampled.sampleError?.densityMarginPoints.toFixed(2)}`,
    );

    const swept = first.cells.filter(({ experiment }) => experiment === "combine-limit");
    await expect(page.locator(".recharts-line-dot")).toHaveCount(2);
    const whiskers = swept.filter(({ interval }) => interval && !isTooWide(interval));
    await expect(page.locator(".recharts-errorBar")).toHaveCount(whiskers.length);
    await button(page, "Times and read calls").click();
    await expect(rows(page, "Sweep")).toContainText(swept.map(formatComparison));
    await expect(region(page, "Hardware, versions and settings")).toContainText(
      first.machine.operatingSystem,
    );
    const slower = first.cells.filter(({ verdict }) => verdict === "slower");
    await expect(rows(page, "Regressions")).toHaveCount(slower.length);
    await audit(page, "a lab run");
  });

  await test.step("an export is the run", async () => {
    const download = page.waitForEvent("download");
    await button(page, "Export").click();
    await page.getByRole("menuitem", { name: "JSON" }).click();
    expect((await download).suggestedFilename()).toBe(`leafwatch-lab-${firstId}.json`);
    expect(JSON.parse(await readFile(await (await download).path(), "utf8"))).toEqual(first);
  });

  // Its two small cells are soon done, and its large index takes long enough to be cancelled.
  await toLab.click();
  await fillForm(page, folder, ["pgstatindex"]);
  await field(page, "Rows").fill("20k, 10M");
  const secondId = await start(page);

  await test.step("a cancel keeps what was measured, and nothing else", async () => {
    await expect(progress).toContainText(/2 of 4 cells, about .+ left/, { timeout: 60_000 });
    expect(await readdir(folder)).not.toEqual([]);
    expect(await processesNaming(folder)).not.toEqual([]);
    await button(progress, "Cancel").click();
    await expect(progress).toContainText("Cancelled after 2 of 4 cells");
    expect(await leftBehind()).toEqual([]);

    await button(progress, "Resume").click();
    await button(progress, "Cancel").click();
    await expect(button(progress, "Resume")).toBeVisible();
    expect(await leftBehind()).toEqual([]);
    await page.getByRole("radio", { name: "10M rows" }).click();
    const published = (await read(secondId)).cells.at(-1)?.published as PublishedFigure;
    await expect(rows(page, "Heat map").getByRole("cell")).toHaveText([
      "not run",
      `not runpub. ${formatPublished(published)}`,
    ]);
    await button(page, "Show the sources").click();
    await expect(region(page, "Sources of the published figures")).toContainText(published.source);
  });

  await test.step("two runs are matched cell by cell", async () => {
    await toLab.click();
    await expect(rows(page, "Lab runs")).toContainText([/Cancelled.*2 of 4 cells/, /Finished.*7 of 7 cells/]);
    for (const id of [firstId, secondId]) await field(page, `Compare run ${id}`).check();
    await audit(page, "the lab");
    await page.getByRole("link", { name: `Compare ${firstId} and ${secondId}` }).click();
    await expect(page.getByRole("navigation", { name: "Cells to show" }).getByRole("link")).toHaveText([
      "Measured in both (2)",
      /^Clearly different \([012]\)$/,
      `Only in run ${firstId} (5)`,
      `Only in run ${secondId} (0)`,
      "Measured in neither (2)",
    ]);
    for (const [column, run] of [first, await read(secondId)].entries()) {
      await expect(region(page, `Run ${run.id}`)).toContainText(run.machine.processor ?? "Unknown processor");
      await expect(rows(page, "Cells").locator(`td:nth-child(${column + 2})`)).toContainText(
        run.cells.slice(0, 2).map(formatComparison),
      );
    }
    await audit(page, "two lab runs");
  });

  await test.step("a run is removed once that is confirmed", async () => {
    await page.getByRole("link", { name: `Open run ${secondId}` }).click();
    await button(page, "Remove").click();
    await button(page, "Remove run").click();
    await expect(rows(page, "Lab runs")).toHaveText([new RegExp(`^Run ${firstId}`)]);
  });
});

test("a finished run offers to try its skipped cells again", { tag: "@long" }, async ({
  page,
  leafwatch,
  folder,
}) => {
  // So long a range of so small a table cannot be timed from the OS cache, and is skipped.
  const axes = { rows: [20_000], orders: ["random"], caches: ["os-cache"], ioMethods: ["worker"] };
  const request = { ...axes, workloads: ["range-scan"], rangeEntries: [10_000], rounds: 2, folder };
  const { id } = await leafwatch.call<LabRun>("POST", "/lab-runs", request);
  const read = () => leafwatch.call<LabRun>("GET", `/lab-runs/${id}`);
  const progress = region(page, "Progress");
  await page.goto(`/lab/${id}`);
  await expect(progress).toContainText(/cells? (was|were) skipped/, { timeout: 60_000 });
  const { finishedAt } = await read();
  await button(progress, "Resume").click();
  await expect.poll(read).not.toMatchObject({ finishedAt });
  await expect.poll(read, { timeout: 60_000 }).toMatchObject({ status: "succeeded" });
  await leafwatch.call("DELETE", `/lab-runs/${id}`);
});
