import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { isBuiltin } from "node:module";
import { dirname, join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { readSourceFiles } from "../server/platform/local-postgres/extension-build.ts";
import { PACKAGE_ROOT } from "../server/platform/package.ts";

// What `npm pack` would take from the build that is there. install.long.test.ts installs and runs it.

const read = (path: string) => readFileSync(join(PACKAGE_ROOT, path), "utf8");
const below = (folder: string) =>
  readdirSync(join(PACKAGE_ROOT, folder), { recursive: true, encoding: "utf8" }).map((name) =>
    join(folder, name),
  );
const { dependencies } = JSON.parse(read("package.json"));
const locked = JSON.parse(read("package-lock.json")).packages;

let packed: string[];

beforeAll(() => {
  const args = ["pack", "--dry-run", "--json", "--ignore-scripts"];
  const [{ files }] = JSON.parse(execFileSync("npm", args, { cwd: PACKAGE_ROOT, encoding: "utf8" }));
  packed = files.map(({ path }) => path);
});

const importsOf = (file: string) =>
  [
    ...read(file).matchAll(
      /(?:^import |^(?:import|export) [^;"]* from |\bimport\(|import\.meta\.url\)\()"([^"]+)"/gm,
    ),
  ].map(([, name]) => name);
const serverModules = () => packed.filter((file) => /^dist\/.*\.js$/.test(file));

test("it has all that a running Leafwatch reads", async () => {
  const needed = [
    ...["bin/leafwatch.js", "bin/node-version.js", "dist/server/main.js", "next.config.js", "LICENSE"],
    ...["extension/README.md", "deploy/leafwatch.service"],
    ...(await readSourceFiles()).map(({ name }) => join("extension", name)),
    ...below("server/platform/store/migrations"),
    ...below("dist/server").filter((file) => file.endsWith(".json")),
    ...JSON.parse(read(".next/required-server-files.json")).files.filter((file) =>
      existsSync(join(PACKAGE_ROOT, file)),
    ),
    ...Object.values(JSON.parse(read(".next/server/app-paths-manifest.json"))).map(
      (file) => `.next/server/${file}`,
    ),
    ...below(".next/static").filter((file) => /\.(js|css|woff2)$/.test(file)),
    ...serverModules().flatMap((file) =>
      importsOf(file)
        .filter((name) => name.startsWith("."))
        .map((name) => join(dirname(file), name)),
    ),
  ];
  expect(needed.filter((file) => !packed.includes(file))).toEqual([]);
  // Turbopack links here to a package that it did not bundle, and packing drops links.
  expect(existsSync(join(PACKAGE_ROOT, ".next/node_modules"))).toBe(false);
});

test("whatever the server imports is installed with it", () => {
  const imported = serverModules()
    .flatMap(importsOf)
    .filter((name) => !name.startsWith(".") && !isBuiltin(name))
    .map((name) => /^(@[^/]+\/)?[^/]+/.exec(name)[0]);
  expect(imported).toEqual(expect.arrayContaining(["pg", "next", "@prisma/client"]));
  expect(imported.filter((name) => !(name in dependencies))).toEqual([]);
});

test.each(["next", "react", "react-dom", "@prisma/client", "@prisma/client-runtime-utils"])(
  "built code meets the very %s that made it",
  (name) => {
    expect(dependencies[name]).toBe(locked[`node_modules/${name}`].version);
  },
);

test("it has no tests, sources, maps, caches or settings, and does not name the folder it was built in", () => {
  const unwanted =
    /\.(test|spec)\.|\.(map|tsx?|o|so|key|pem)$|(^|\/)(test|e2e|bench|scripts|cache|trace|\.env.*|\.npmrc|\.inputs)(\/|$)/;
  // A route may be called "test".
  const isRoute = (file: string) => /^\.next\/server\/app\/api\/.*\/route[^.]*\.js(on)?$/.test(file);
  expect(packed.filter((file) => unwanted.test(file) && !isRoute(file))).toEqual([]);
  const namesRoot = (text: string) =>
    text.includes(`"${PACKAGE_ROOT}"`) || text.includes(`"${PACKAGE_ROOT}/`);
  // Next.js notes it there, and does not go by it: the installs are tested after that folder has gone.
  expect(packed.filter((file) => namesRoot(read(file)))).toEqual([".next/required-server-files.json"]);
});

test("the key that Next.js builds in, which every installation shares, guards no server action", () => {
  expect(JSON.parse(read(".next/server/server-reference-manifest.json")).node).toEqual({});
});
