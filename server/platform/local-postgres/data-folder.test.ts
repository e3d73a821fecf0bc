import { chmodSync, mkdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, beforeEach, expect, test } from "vitest";
import { PACKAGE_ROOT } from "../package.ts";
import { defaultDataDir, findClosedFolder, prepareDataDir } from "./data-folder.ts";
import { isRoot } from "./program.ts";
import { createScratchFolder, type ScratchFolder } from "./scratch-folder.ts";

let folder: ScratchFolder;
beforeEach(async () => {
  folder = await createScratchFolder();
});
afterEach(() => folder.remove());

const PRIVATE = isRoot() ? 0o711 : 0o700;
const modeOf = (path: string) => statSync(path).mode & 0o7777;

test("the default is outside the checkout", () => {
  expect(defaultDataDir()).toMatch(/^\/.*leafwatch$/);
  expect(defaultDataDir().startsWith(`${PACKAGE_ROOT}/`)).toBe(false);
});

test("missing parents are made too, private and within the server's reach", async () => {
  const dir = join(folder.path, "a b", "c");
  await prepareDataDir(dir);
  expect([modeOf(dir), modeOf(join(dir, ".."))]).toEqual([PRIVATE, PRIVATE]);
  expect(await findClosedFolder(dir)).toBeNull();
});

test.each([
  { name: "mktemp's", before: 0o700, files: [], after: PRIVATE },
  { name: "an empty one", before: 0o755, files: [], after: PRIVATE },
  { name: "one that holds other things", before: 0o755, files: ["notes"], after: 0o755 },
  { name: "one like /tmp", before: 0o1777, files: [], after: 0o1777 },
])("an existing folder: $name", async ({ before, files, after }) => {
  const dir = join(folder.path, "existing");
  mkdirSync(dir);
  chmodSync(dir, before);
  for (const file of files) writeFileSync(join(dir, file), "");
  await prepareDataDir(dir);
  expect(modeOf(dir)).toBe(after);
});

test("a file in the way is named", async () => {
  const file = join(folder.path, "file");
  writeFileSync(file, "");
  for (const dir of [file, join(file, "inside")]) {
    await expect(prepareDataDir(dir)).rejects.toMatchObject({
      message: expect.stringContaining(`Cannot keep data in ${dir}`),
      fix: expect.stringContaining("LEAFWATCH_DATA_DIR"),
    });
  }
});

test.runIf(isRoot())("a parent that keeps the server's user out is named, and left as it is", async () => {
  const closed = join(folder.path, "closed");
  mkdirSync(closed, { mode: 0o700 });
  await expect(prepareDataDir(join(closed, "a", "b"))).rejects.toThrow(`cannot pass through ${closed} to`);
  expect(modeOf(closed)).toBe(0o700);
});
