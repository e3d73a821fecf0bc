import { execFileSync } from "node:child_process";
import { mkdir, readdir, readFile, symlink, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { runCommand } from "../../../test/command.ts";
import { startServer } from "../../../test/postgres.ts";
import { archiveExtension } from "./extension-archive.ts";
import { createScratchFolder } from "./scratch-folder.ts";

let folder;
let archive;

const make = (output) => runCommand(["extension", "archive", "--output", output]);

beforeAll(async () => {
  folder = await createScratchFolder();
  archive = (await make(folder.path)).stdout.trim();
});
afterAll(() => folder?.remove());

test("the archive builds and installs with make, on a PATH that has no node", { tags: "long" }, async () => {
  const server = await startServer({ extension: false });
  onTestFinished(server.stop);
  const PATH = join(folder.path, "bin");
  await mkdir(PATH);
  for (const bin of ["/usr/bin", "/bin"]) {
    const names = (await readdir(bin)).filter((name) => !/^(node|npm|npx|corepack)/.test(name));
    await Promise.all(names.map((name) => symlink(join(bin, name), join(PATH, name)).catch(() => {})));
  }
  const script = `if command -v node; then exit 1; fi
    tar -xzf "$0" 2>&1; cd leafwatch-extension-*/; ls
    make -s COPT=-O0 PG_CONFIG="$1"; make -s install PG_CONFIG="$1"`;
  const options = { cwd: folder.path, env: { PATH }, encoding: "utf8" };
  const listing = execFileSync("/bin/sh", ["-ec", script, archive, server.installation.pgConfig], options);

  expect(listing.trim().split("\n")).toEqual([
    "LICENSE",
    "Makefile",
    "README.md",
    "leafwatch.control",
    "sql",
    "src",
  ]);
  expect(
    await server.query(`CREATE EXTENSION leafwatch;
      SELECT leaf_pages > 0 AS scanned FROM leafwatch_pgstatindex('pg_class_oid_index')`),
  ).toEqual([{ scanned: true }]);
});

test("it says nothing of when or by whom it was made, and ends as a tar file must", async () => {
  const { content } = await archiveExtension();
  expect(content.equals(await readFile(archive))).toBe(true);
  const lines = execFileSync("tar", ["--numeric-owner", "-tvzf", archive], {
    env: { ...process.env, TZ: "UTC" },
  });
  for (const line of String(lines).trim().split("\n"))
    expect(line).toMatch(/^-rw-r--r-- 0\/0 .* 2020-01-01 00:00 /);
  expect(gunzipSync(content).subarray(-1024)).toEqual(Buffer.alloc(1024));
});

test("the same archive may be there already, but no other file is replaced", async () => {
  expect(await make(archive)).toMatchObject({ code: 0, stdout: `${archive}\n` });
  const other = join(folder.path, "notes.txt");
  await writeFile(other, "mine");
  expect(await make(other)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("is not this archive"),
  });
  expect(await readFile(other, "utf8")).toBe("mine");
  expect(await make(join(folder.path, "absent/"))).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("a folder that exists"),
  });
});
