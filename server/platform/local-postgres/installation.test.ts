import { mkdirSync, readdirSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { MAJORS } from "../model/versions.ts";
import { fetchInstallation } from "./fetch-installation.ts";
import { findInstallation, listInstallations } from "./installation.ts";
import { createScratchFolder, type ScratchFolder } from "./scratch-folder.ts";

let folder: ScratchFolder;
beforeEach(async () => {
  folder = await createScratchFolder();
});
afterEach(async () => {
  vi.unstubAllEnvs();
  await folder.remove();
});

function emptyCache() {
  const cache = join(folder.path, "cache");
  vi.stubEnv("LEAFWATCH_CACHE_DIR", cache);
  return cache;
}

/** Stands in for micromamba, so that the test needs no network. `$prefix` is where it was told to install. */
function fetcher(name: string, body: string) {
  const file = join(folder.path, name);
  const findPrefix = 'while [ "$1" != --prefix ]; do shift; done; prefix=$2';
  writeFileSync(file, `#!/bin/sh\n${findPrefix}\n${body}\n`, { mode: 0o755 });
  return file;
}

test("the newest is taken, unless LEAFWATCH_PG_BIN names another", async () => {
  const oldest = await findInstallation({ major: 14, headers: true });
  await findInstallation({ major: 18 });
  vi.stubEnv("LEAFWATCH_PG_BIN", "");
  expect((await findInstallation()).major).toBe(18);
  vi.stubEnv("LEAFWATCH_PG_BIN", oldest.binDir);
  expect(await findInstallation()).toEqual(oldest);
  expect((await findInstallation({ major: 18 })).major).toBe(18);
});

test("a link on PATH leads to its installation", async () => {
  const installation = await findInstallation({ major: 16 });
  mkdirSync(join(folder.path, "bin"));
  symlinkSync(join(installation.binDir, "postgres"), join(folder.path, "bin", "postgres"));
  emptyCache();
  vi.stubEnv("PATH", join(folder.path, "bin"));
  expect(await findInstallation({ major: 16 })).toEqual(installation);
});

test("a wrong LEAFWATCH_PG_BIN or major is refused", async () => {
  await expect(findInstallation({ major: 13 })).rejects.toThrow("14 to 18, not 13");
  vi.stubEnv("LEAFWATCH_PG_BIN", folder.path);
  await expect(findInstallation()).rejects.toThrow(`LEAFWATCH_PG_BIN is ${folder.path}`);
});

test("without micromamba, the error says what to install", async ({ skip }) => {
  await listInstallations();
  emptyCache();
  vi.stubEnv("PATH", folder.path);
  vi.stubEnv("MAMBA_EXE", "");
  const present = (await listInstallations()).map(({ major }) => major);
  const major = MAJORS.find((candidate) => !present.includes(candidate));
  skip(major === undefined, "every major is installed from packages");
  await expect(findInstallation({ major, headers: true })).rejects.toMatchObject({
    message: `PostgreSQL ${major} with its server headers and contrib is needed, and was not found.`,
    fix: expect.stringContaining(`apt install postgresql-${major} postgresql-server-dev-${major}`),
  });
});

test("a fetch that died halfway is never used, and two at once fetch once", async () => {
  const cache = emptyCache();
  const unpack = 'mkdir -p "$prefix/bin"; touch "$prefix/bin/postgres"';
  const dying = fetcher("dying", `${unpack}; echo no route >&2; kill -9 $$`);
  await expect(fetchInstallation(dying, 17)).rejects.toThrow("could not fetch PostgreSQL 17: no route");

  const working = fetcher("working", `${unpack}; sleep 1; touch "$prefix/whole"`);
  const progress = vi.fn();
  const [first, second] = await Promise.all([
    fetchInstallation(working, 17, progress),
    fetchInstallation(working, 17, progress),
  ]);
  expect(second).toBe(first);
  expect(progress).toHaveBeenCalledOnce();
  expect(readdirSync(dirname(first))).toContain("whole");
  expect(readdirSync(cache).filter((name) => name.startsWith("postgresql-17-"))).toHaveLength(1);
});
