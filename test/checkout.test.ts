import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { afterEach, beforeEach, expect, onTestFinished, test } from "vitest";
import { commandOf } from "../server/platform/local-postgres/processes.ts";
import { PACKAGE_ROOT } from "../server/platform/package.ts";

// The real scripts, Prisma and compiler, on a checkout whose only command is this one.
const MAIN = `
  console.log(process.argv.slice(2).join(" "));
  if (process.argv[2] === "wait") process.stdin.resume();`;
const SCHEMA = `
generator client {
  provider = "prisma-client"
  output   = "generated"
}
datasource db {
  provider = "postgresql"
}`;

let root: string;

function write(path: string, content: string) {
  mkdirSync(dirname(join(root, path)), { recursive: true });
  writeFileSync(join(root, path), content);
}

const has = (path: string) => existsSync(join(root, path));
const leafwatch = (...args: string[]) =>
  promisify(execFile)(process.execPath, [join(root, "bin/leafwatch.js"), ...args], { cwd: tmpdir() });

async function startWaiting(...args: string[]) {
  const child = spawn(process.execPath, [join(root, "bin/leafwatch.js"), "wait", ...args]);
  onTestFinished(() => void child.kill("SIGKILL"));
  await once(child.stdout, "data");
  return child;
}

beforeEach(() => {
  root = mkdtempSync(join(tmpdir(), "leafwatch checkout "));
  for (const path of ["bin", "scripts", "package.json", "tsconfig.server.json"]) {
    cpSync(join(PACKAGE_ROOT, path), join(root, path), { recursive: true });
  }
  symlinkSync(join(PACKAGE_ROOT, "node_modules"), join(root, "node_modules"));
  write("server/main/main.ts", MAIN);
  write("server/platform/store/schema.prisma", SCHEMA);
  write("server/features.ts", "export interface Answers { count: number }");
});
afterEach(() => rmSync(root, { recursive: true, force: true }));

test("commands that start at once build once, and only a change of input builds again", async () => {
  const runs = await Promise.all(["a", "b", "c"].map((word) => leafwatch("scan", word)));
  expect(runs.map(({ stdout }) => stdout)).toEqual(["scan a\n", "scan b\n", "scan c\n"]);
  expect(runs.filter(({ stderr }) => stderr.includes("Compiling"))).toHaveLength(1);

  write("server/main/main.test.ts", "");
  expect(await leafwatch("scan")).toEqual({ stdout: "scan\n", stderr: "" });
  write("server/main/main.ts", 'console.log("changed");');
  expect(await leafwatch("scan")).toEqual({ stdout: "changed\n", stderr: "Compiling the server\n" });
});

test("a running command shows no argument, and keeps its files until it has ended", async () => {
  write("server/old.ts", "console.log(1);");
  write("server/main/main.ts", `${MAIN} else await import("../old.ts");`);
  const hasOld = () => readdirSync(join(root, "dist/server")).some((name) => name.startsWith("old-"));
  const running = await startWaiting("postgresql://user:s3cret@db/shop");
  expect((await commandOf(Number(running.pid))).trim()).toBe("leafwatch");

  write("server/main/main.ts", MAIN);
  await leafwatch("scan");
  expect(hasOld()).toBe(true);
  running.kill("SIGKILL");
  await once(running, "exit");
  await leafwatch("scan");
  expect(hasOld()).toBe(false);
});

test("a failed build is named on standard error, and tried again", { tags: "long" }, async () => {
  write("server/broken.ts", "export const = ;");
  write("server/main/main.ts", 'import "../broken.ts";');
  const failure = { code: 1, stdout: "", stderr: expect.stringContaining("server/broken.ts") };
  await expect(leafwatch("scan")).rejects.toMatchObject(failure);
  await expect(leafwatch("scan")).rejects.toMatchObject(failure);
});

test("an installed package builds nothing", async () => {
  for (const path of ["server", "scripts", "tsconfig.server.json"])
    rmSync(join(root, path), { recursive: true });
  write("dist/server/main.js", MAIN);
  expect(await leafwatch("serve")).toEqual({ stdout: "serve\n", stderr: "" });
  expect(has(".build")).toBe(false);
});

test("a Node.js that is too old is named", async () => {
  write("old.cjs", 'Object.defineProperty(process.versions, "node", { value: "18.20.4" });');
  const args = ["--require", join(root, "old.cjs"), join(root, "bin/leafwatch.js")];
  await expect(promisify(execFile)(process.execPath, args)).rejects.toMatchObject({
    stderr: expect.stringContaining("needs Node.js 20.19 or later, and this is 18.20.4"),
  });
});
