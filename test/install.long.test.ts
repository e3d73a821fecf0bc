import { cpSync, existsSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { createScratchFolder } from "../server/platform/local-postgres/scratch-folder.ts";
import { PACKAGE_ROOT } from "../server/platform/package.ts";
import { exec, installAndUse, npm } from "./installed.ts";

// npm works from a repository that has this checkout's files and nothing built. It takes the newest
// dependencies that package.json allows from the registry, as a user's would.

let scratch;
let repository;

async function freshClone(name) {
  await exec("git", ["clone", "--quiet", repository, name], { cwd: scratch.path });
  return join(scratch.path, name);
}

beforeAll(async () => {
  scratch = await createScratchFolder();
  repository = join(scratch.path, "repository");
  const { stdout } = await exec("git", ["ls-files", "-z", "--cached", "--others", "--exclude-standard"], {
    cwd: PACKAGE_ROOT,
  });
  for (const file of stdout.split("\0").filter((name) => name && existsSync(join(PACKAGE_ROOT, name)))) {
    cpSync(join(PACKAGE_ROOT, file), join(repository, file));
  }
  const git = (...args) =>
    exec("git", ["-c", "user.name=Test", "-c", "user.email=test@example.com", ...args], { cwd: repository });
  await git("init", "--quiet");
  await git("add", "--all");
  await git("commit", "--quiet", "--no-gpg-sign", "--message", "This checkout");
});
afterAll(() => scratch?.remove());

test("packed from a fresh clone, which then goes, it works where npm installs it globally", async () => {
  const clone = await freshClone("packed");
  const { stdout } = await npm(clone, "pack", "--silent", "--pack-destination", scratch.path);
  await rm(clone, { recursive: true });
  await installAndUse(join(scratch.path, stdout.trim()), { global: true, readOnly: true });
});

test("installed from a git URL into a project, it works", () =>
  installAndUse(`git+file://${repository}`, { readOnly: true }));

test("installed from a git URL globally, it works", () =>
  installAndUse(`git+file://${repository}`, { global: true, flags: ["--install-links"] }));

test("in a checkout, npm ci and npm install build nothing, and a command installs nothing again", async () => {
  const clone = await freshClone("checkout");
  for (const command of ["ci", "install"]) {
    await npm(clone, command);
    expect(existsSync(join(clone, "dist")), command).toBe(false);
  }
  expect((await exec("git", ["status", "--porcelain"], { cwd: clone })).stdout).toBe("");
  const { stderr } = await npm(clone, "run", "-s", "leafwatch", "--", "--version");
  expect(stderr).toContain("Compiling the server");
  expect(stderr).not.toContain("Installing dependencies");
});
