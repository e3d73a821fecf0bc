import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, lstatSync, mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, vi } from "vitest";
import { findInstallation } from "../server/platform/local-postgres/installation.ts";
import { serverUser } from "../server/platform/local-postgres/program.ts";
import { createScratchFolder } from "../server/platform/local-postgres/scratch-folder.ts";
import { startServer } from "./postgres.ts";

const PATIENT = { timeout: 300_000, interval: 250 };

export const exec = (program, args, options = {}) =>
  promisify(execFile)(program, args, { maxBuffer: 2 ** 26, ...options });

// Root could write to a read-only folder, so under root the installed command runs as another user.
const user = serverUser();
const giveToUser = (path) => user && exec("chown", ["-hR", `${user.uid}:${user.gid}`, path]);

/** As from a shell: `npm run` tells its children which project they are in, and puts its programs on PATH. */
const shell = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(
      ([name]) => !/^(npm_(?!config_(registry|cache|userconfig)$)|INIT_CWD$|NODE_ENV$|VITEST)/.test(name),
    ),
  ),
  PATH: process.env.PATH.split(delimiter)
    .filter((folder) => !folder.includes("node_modules"))
    .join(delimiter),
};
export const npm = (cwd, ...args) => exec("npm", ["--no-audit", ...args], { cwd, env: shell });

/** Any write moves a change time, and no program can set it back. */
function listChangeTimes(folder) {
  const names = [".", ...readdirSync(folder, { recursive: true, encoding: "utf8" })];
  return new Set(names.map((name) => `${name} ${lstatSync(join(folder, name)).ctimeMs}`));
}

async function useExtensionAndScan(leafwatch) {
  const server = await startServer({ extension: false });
  onTestFinished(server.stop);
  const { pgConfig } = server.installation;
  await giveToUser(join(pgConfig, "../.."));
  await leafwatch("extension", "install", "--pg-config", pgConfig);
  await server.query("CREATE EXTENSION leafwatch; CREATE TABLE t (k int PRIMARY KEY)");
  const { stdout } = await leafwatch("scan", server.url, "--format", "json");
  expect(JSON.parse(stdout).indexes).toMatchObject([{ name: "t_pkey", source: "exact" }]);
  expect(existsSync((await leafwatch("extension", "archive")).stdout.trim())).toBe(true);
}

async function useDemo(program, options) {
  const demo = spawn(program, ["demo"], options);
  const exited = once(demo, "close");
  onTestFinished(() => void demo.kill());
  const said = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"]) demo[name].on("data", (text) => (said[name] += text));
  await vi.waitUntil(() => said.stdout.includes("The demo is at") || demo.exitCode !== null, PATIENT);
  expect(said.stdout, said.stderr).toContain("The demo is at");
  const page = said.stdout.trim().split(" ").at(-1);
  const get = (path) => fetch(new URL(path, page));

  // The name of one of the demo's indexes can only have come from the store.
  await vi.waitFor(
    async () => expect(await (await get(page)).text()).toContain("search_cache_key_idx"),
    PATIENT,
  );
  const { items } = await (await get("/api/v1/indexes")).json();
  const pages = ["/", "/findings", "/lab", "/servers/new", `/indexes/${items[0].id}`];
  const assets = new Set();
  for (const path of pages) {
    const response = await get(path);
    expect(response.status, path).toBe(200);
    expect(response.headers.get("x-frame-options")).toBe("DENY");
    expect(response.headers.get("x-powered-by")).toBeNull();
    for (const [asset] of (await response.text()).matchAll(/\/_next\/static\/[^"\\]+/g)) assets.add(asset);
  }
  expect(assets.size).toBeGreaterThan(5);
  for (const path of [...assets, "/healthz", "/readyz", "/metrics", "/api/v1/openapi.json"]) {
    expect((await get(path)).status, path).toBe(200);
  }
  expect((await get("/no-such-page")).status).toBe(404);

  demo.kill("SIGTERM");
  expect((await exited)[0], said.stderr).toBe(0);
  expect(said.stderr).not.toMatch(/EACCES|EROFS|Cannot find|warning/i);
}

/**
 * Has npm install `source` outside the checkout, and uses it as a DBA would.
 * A read-only folder shows that no write there is needed, and a writable one that none is tried.
 */
export async function installAndUse(source, { global = false, readOnly = false, flags = [] }) {
  const { path, remove } = await createScratchFolder();
  const [prefix, home] = [join(path, "the prefix"), join(path, "home")];
  onTestFinished(() => exec("chmod", ["-R", "u+w", prefix]).then(remove));
  for (const folder of [prefix, home]) mkdirSync(folder);
  if (!global) writeFileSync(join(prefix, "package.json"), "{}");
  await npm(prefix, "install", ...(global ? ["--global", "--prefix", prefix] : []), ...flags, source);

  const modules = join(prefix, global ? "lib/node_modules/leafwatch/node_modules" : "node_modules");
  const isInstalled = (name) => existsSync(join(modules, name));
  expect(["pg", "typescript", "prisma", "recharts", "vitest"].filter(isInstalled)).toEqual(["pg"]);
  await giveToUser(path);
  if (readOnly) await exec("chmod", ["-R", "a-w", prefix]);
  const before = listChangeTimes(prefix);

  const program = join(prefix, global ? "bin" : "node_modules/.bin", "leafwatch");
  const { binDir } = await findInstallation({ major: 18, headers: true });
  const env = { PATH: shell.PATH, HOME: home, LEAFWATCH_PG_BIN: binDir, LEAFWATCH_PORT: "0" };
  const options = { cwd: home, env, ...user };
  await useExtensionAndScan((...args) => exec(program, args, options));
  await useDemo(program, options);
  expect([...listChangeTimes(prefix)].filter((entry) => !before.has(entry))).toEqual([]);
}
