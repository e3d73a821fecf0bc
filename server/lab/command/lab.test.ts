import { chmod, mkdtemp, readdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { parse } from "csv-parse/sync";
import fc from "fast-check";
import { afterAll, beforeAll, expect, test } from "vitest";
import { runCommand, startCommand } from "../../../test/command.ts";
import { openLeafwatch, PATIENTLY } from "../../../test/leafwatch.ts";
import { startServer } from "../../../test/postgres.ts";
import { variants } from "../../../test/suite.ts";
import { listProcesses } from "../../platform/local-postgres/processes.ts";
import { recordMachine } from "../environment.ts";
import { formatRows } from "../format.ts";
import { LAB_WORKLOADS, labRequestInput } from "../model.ts";
import { planCells } from "../plan.ts";
import { createLabRun, finishLabRun, removeLabRun, reopenLabRun, saveLabCell } from "../store.ts";
import { parseCount } from "./options.ts";

let server;
let leafwatch;
let env;
let folder;

beforeAll(async () => {
  server = await startServer();
  leafwatch = await openLeafwatch(server);
  // /var/tmp is on a disk even where /tmp is in memory.
  const dataDir = await mkdtemp("/var/tmp/leafwatch-test-");
  folder = join(dataDir, "lab");
  env = { LEAFWATCH_DATABASE_URL: leafwatch.databaseUrl, LEAFWATCH_DATA_DIR: dataDir };
});
afterAll(async () => {
  await leafwatch?.close();
  await server?.stop();
  await rm(env.LEAFWATCH_DATA_DIR, { recursive: true });
});

const lab = (args) => runCommand(["lab", ...args.split(" ")], env);
const newest = async () => (await leafwatch.api.listLabRuns({ limit: 1, offset: 0 })).items[0];
const leftovers = async () => [
  ...(await readdir(folder)),
  ...(await listProcesses()).filter(({ command }) => command.includes(folder)),
];

test("every workload runs, prints as JSON, CSV, Markdown and a table, and leaves nothing", {
  tags: "long",
}, async () => {
  const filters = "--rows 60k --index-type float --order random --io-method worker --io-combine-limit 64kB";
  const { code, stdout, stderr } = await lab(`${filters} --rounds 2 --range-entries 200 --format json`);
  expect(code, stderr).toBe(0);
  const { id, cells, machine, postgresVersions } = JSON.parse(stdout);
  const find = (wanted) =>
    cells.find((cell) => Object.entries(wanted).every(([name, value]) => cell[name] === value));

  expect([...new Set(cells.map(({ workload }) => workload))]).toEqual(LAB_WORKLOADS);
  for (const cell of cells) {
    const twoRuns = [expect.any(Number), expect.any(Number)];
    expect(cell).toMatchObject({ skipReason: null, baselineMs: twoRuns, candidateMs: twoRuns });
    expect(cell.settings.io_method ?? null).toBe(cell.ioMethod);
  }
  expect(machine.cores).toBeGreaterThan(0);
  expect(postgresVersions.map((version) => Number.parseInt(version, 10)).sort()).toEqual([16, 17, 18]);

  // Read calls show, without a clock, that the two sides are what their names say.
  const pagesPerCall = (cell) =>
    [cell.baselineReadCalls, cell.candidateReadCalls].map((calls) => cell.sizeBytes / 8192 / calls);
  for (const cell of cells.filter(
    (one) => /streaming|version|combine/.test(one.experiment) && one.cache !== "shared-buffers",
  )) {
    expect(cell.baselineReadCalls / cell.candidateReadCalls, cell.key).toBeGreaterThan(4);
  }
  const [plain, combined] = pagesPerCall(find({ workload: "prewarm", experiment: "combine-limit" }));
  expect([Math.round(plain), Math.round(combined)]).toEqual([1, 8]);
  const scan = find({ workload: "pgstatindex", cache: "cold" });
  expect([scan.stockMs.length, scan.fileReadMs.length]).toEqual([2, 2]);
  expect(scan.leafFragmentationPercent).toBeGreaterThan(45);
  expect(find({ workload: "sample" }).sampleError.densityPoints).toBeLessThan(5);
  expect(find({ workload: "sample" }).sampleError.densityMarginPoints).toBeGreaterThan(0);
  expect(find({ experiment: "prefetch", cache: "cold" }).candidateReadPath).toBe("stream");
  expect(find({ workload: "create-database" }).settings.wal_level).toBe("replica");
  expect(await leftovers()).toEqual([]);

  const rows = parse((await lab(`--show ${id} --format csv`)).stdout, { columns: true });
  expect(rows.map(({ key, ratio }) => [key, Number(ratio)])).toEqual(
    cells.map(({ key, ratio }) => [key, ratio]),
  );
  const markdown = (await lab(`--show ${id} --format markdown`)).stdout;
  expect(markdown).toMatch(/^[\n -~]+$/);
  expect(markdown).toContain(`| ${scan.ratio.toFixed(2)}x (`);
  expect((await lab(`--show ${id}`)).stdout).toContain(`${scan.ratio.toFixed(2)}× (`);
});

test("a run survives Ctrl-C and a kill, keeps what it measured, and refuses a second beside it", {
  tags: "long",
}, async () => {
  const args =
    "lab --workload pgstatindex --rows 20k --index-type float --cache cold,os-cache --io-method sync --rounds 25";
  const earlierId = (await newest())?.id;
  const first = startCommand(args.split(" "), env);
  await expect
    .poll(async () => (await newest())?.id !== earlierId && (await newest()).doneCount, PATIENTLY)
    .toBeTruthy();
  first.child.kill("SIGSTOP");
  await expect(leafwatch.api.startLabRun(labRequestInput.parse({}))).rejects.toThrow("is under way");
  const { id } = await newest();
  await expect(leafwatch.api.removeLabRun(id)).rejects.toThrow("is under way");
  first.child.kill("SIGINT");
  first.child.kill("SIGCONT");
  expect(await first.exited).toMatchObject({ code: 130, stderr: expect.stringContaining(`--resume ${id}`) });
  expect(await leftovers()).toEqual([]);
  const before = await leafwatch.api.getLabRun(id);
  expect(before.status).toBe("interrupted");

  const second = startCommand(["lab", "--resume", String(id)], env);
  await expect.poll(async () => (await leftovers()).length, PATIENTLY).toBeGreaterThan(1);
  second.child.kill("SIGKILL");
  await expect.poll(leftovers, PATIENTLY).toEqual([]);
  await leafwatch.sql("UPDATE lab_runs SET held_until = now() - interval '1 minute'");
  expect((await newest()).status).toBe("interrupted");

  expect((await lab(`--resume ${id}`)).code).toBe(0);
  const after = await leafwatch.api.getLabRun(id);
  expect(after).toMatchObject({ status: "succeeded", doneCount: 4 });
  expect(after.cells).toEqual(
    expect.arrayContaining(before.cells.filter(({ status }) => status === "measured")),
  );
  expect((await lab(`--resume ${id}`)).stderr).toContain("no cell left");
});

test("in memory, cold cells say why they cannot run, and what does not fit is refused", {
  tags: "long",
}, async ({ onTestFinished }) => {
  const memory = await mkdtemp("/dev/shm/leafwatch-test-");
  onTestFinished(() => rm(memory, { recursive: true }));
  await chmod(memory, 0o711);
  const preview = (wish) => leafwatch.api.previewLabRun(labRequestInput.parse({ folder: memory, ...wish }));
  const { freeBytes, neededBytes, refusal } = await preview({ preset: "full" });
  expect(refusal).toEqual(freeBytes < neededBytes ? expect.stringContaining("The lab needs") : null);

  const { stdout, stderr } = await lab(
    `--dir ${memory} --workload pgstathashindex --rows 20k --io-method sync --rounds 2 --format json`,
  );
  // A container's /dev/shm may be too small for any cluster.
  if (freeBytes < 2 ** 29) return expect(stderr).toContain("The lab needs");
  expect(JSON.parse(stdout).cells).toMatchObject([
    {
      cache: "cold",
      baselineMs: [],
      candidateMs: [],
      ratio: null,
      skipReason: expect.stringContaining("tmpfs"),
    },
    { cache: "os-cache", skipReason: null },
    { cache: "shared-buffers", skipReason: null },
  ]);
  expect(await readdir(memory)).toEqual([]);
});

test("a resumed run counts its skipped cells as still to do", async () => {
  const { db } = leafwatch.context.store;
  const request = labRequestInput.parse({});
  const claim = await createLabRun(
    db,
    request,
    await recordMachine(env.LEAFWATCH_DATA_DIR),
    planCells(request),
  );
  await saveLabCell(db, claim, 0, { skipReason: null });
  await saveLabCell(db, claim, 1, { skipReason: "PostgreSQL 17 is not installed." });
  await finishLabRun(db, claim, "cancelled", null);
  const resumed = await reopenLabRun(db, claim.id);
  const { doneCount } = await leafwatch.api.getLabProgress(claim.id);
  await finishLabRun(db, resumed, "cancelled", null);
  await removeLabRun(db, claim.id);
  expect(doneCount).toBe(1);
});

test.each(
  variants(2, [
    ["--dir /var/tmp/leafwatch-no-such-folder", "it does not exist"],
    ["--rows 5", "from 20,000 to 50,000,000"],
    ["--cache warm", "Choose from cold, os-cache, shared-buffers"],
    ["--resume 1 --preset full", "cannot be used with"],
    ["--show 999", "There is no lab run 999"],
  ]),
)("%s is refused", async (args, reason) => {
  expect(await lab(args)).toMatchObject({ code: 1, stdout: "", stderr: expect.stringContaining(reason) });
});

test("a size that the lab prints can be typed back", () => {
  const sizes = fc.tuple(fc.integer({ min: 1, max: 999 }), fc.constantFrom(1000, 1_000_000));
  fc.assert(
    fc.property(sizes, ([count, unit]) => parseCount(formatRows(count * unit)) === count * unit),
    { seed: 6 },
  );
  expect(parseCount("2.5M")).toBe(2_500_000);
  for (const text of ["", "1.5", "-1", "1e6", "M"]) expect(() => parseCount(text)).toThrow("whole number");
});
