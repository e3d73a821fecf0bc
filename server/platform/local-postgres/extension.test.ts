import { appendFile, cp, mkdir, readdir, stat, symlink, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { afterEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { startServer } from "../../../test/postgres.ts";
import { mirrorInstallation } from "../../../test/private-installation.ts";
import { PACKAGE_ROOT } from "../package.ts";
import { withClient } from "./client.ts";
import { installExtension, stageExtension } from "./extension.ts";
import { findInstallation, listInstallations } from "./installation.ts";
import { findProgram, runProgram, serverUser } from "./program.ts";
import { startScratchCluster } from "./scratch-cluster.ts";
import { createScratchFolder } from "./scratch-folder.ts";

const SCAN = "SELECT leaf_pages > 0 AS scanned FROM leafwatch_pgstatindex('pg_class_oid_index')";

const debian = (await listInstallations()).find(
  ({ binDir, hasHeaders }) => hasHeaders && binDir.startsWith("/usr/lib/postgresql/"),
);

afterEach(() => vi.unstubAllEnvs());

async function scratchFolder() {
  const folder = await createScratchFolder();
  onTestFinished(folder.remove);
  return folder.path;
}

async function standIn(original) {
  return mirrorInstallation(original, join(await scratchFolder(), "postgresql"));
}

async function scanIn(installation, settings) {
  const cluster = await startScratchCluster({ installation, settings });
  return withClient(cluster.connection, async (client) => {
    await client.query("CREATE EXTENSION leafwatch");
    return (await client.query(SCAN)).rows;
  }).finally(cluster.destroy);
}

describe("installExtension", () => {
  test("installs once, even twice at a time, and replaces a library that is in use", {
    tags: "long",
  }, async () => {
    const server = await startServer({ extension: false });
    onTestFinished(server.stop);
    const { pgConfig } = server.installation;
    const checkout = () => readdir(join(PACKAGE_ROOT, "extension"), { recursive: true });
    const checkoutBefore = await checkout();

    const [installed] = await Promise.all([installExtension({ pgConfig }), installExtension({ pgConfig })]);
    expect(installed).toMatchObject({ version: expect.stringMatching(/^18/), major: 18, streams: true });
    expect(await checkout()).toEqual(checkoutBefore);
    const session = await server.connect();
    await session.query(`CREATE EXTENSION leafwatch; ${SCAN}`);

    const [library, ...strays] = (await readdir(installed.libraryDir)).filter((name) =>
      /leafwatch/.test(name),
    );
    expect(strays).toEqual([]);
    const inode = async () => (await stat(join(installed.libraryDir, library))).ino;
    const firstInode = await inode();
    vi.stubEnv("PATH", server.installation.binDir);
    await installExtension({});
    expect(await inode()).toBe(firstInode);

    vi.unstubAllEnvs();
    await appendFile(join(installed.extensionDir, "leafwatch--1.0.sql"), "-- of another release\n");
    await installExtension({ pgConfig });
    expect(await inode()).not.toBe(firstInode);
    expect((await session.query(SCAN)).rows).toEqual([{ scanned: true }]);

    await session.end();
    await writeFile(join(installed.libraryDir, library), "built from other source");
    await installExtension({ pgConfig });
    expect(await server.query(SCAN)).toEqual([{ scanned: true }]);
  });

  test.runIf(debian)("installs into Debian's PostgreSQL", { tags: "long" }, async () => {
    const installation = await standIn(debian);
    const { streams } = await installExtension({ pgConfig: installation.pgConfig });
    expect(streams).toBe(debian.major >= 17);
    expect(await scanIn(installation)).toEqual([{ scanned: true }]);
  });
});

describe("installExtension explains", () => {
  async function script(body) {
    const path = join(await scratchFolder(), "pg_config");
    await writeFile(path, `#!/bin/sh\n${body}\n`, { mode: 0o755 });
    return path;
  }

  const answering = (version, folder) =>
    script(`printf '%s\\n' 'PostgreSQL ${version}' ${folder} ${folder} ${folder} ${folder}/pgxs.mk`);

  const expectProblem = (options, message, fix) =>
    expect(installExtension(options)).rejects.toMatchObject({
      name: "Problem",
      message: expect.stringContaining(message),
      fix: expect.stringContaining(fix),
    });

  test("a pg_config that is missing, or is none", async () => {
    await expectProblem(
      { pgConfig: "/nowhere/pg_config" },
      "/nowhere/pg_config does not exist",
      "--pg-config",
    );
    await expectProblem({ pgConfig: await scratchFolder() }, "could not be run", "--pg-config");
    await expectProblem({ pgConfig: await script("echo hello") }, "does not answer", "--pg-config");
    vi.stubEnv("PATH", await scratchFolder());
    await expectProblem({}, "pg_config is not on PATH", "postgresql-server-dev");
  });

  test.each(["13.9", "9.6.24", "19beta1"])("the unsupported version %s", async (version) => {
    await expectProblem(
      { pgConfig: await answering(version, "/nowhere") },
      `belongs to ${version}`,
      "--pg-config",
    );
  });

  test("missing server headers", async () => {
    const folder = await scratchFolder();
    await mkdir(join(folder, "extension"));
    await expectProblem(
      { pgConfig: await answering("16.2", folder) },
      "postgres.h",
      "postgresql-server-dev-16",
    );
  });

  test("a missing make or compiler, and a build that fails", async () => {
    const { pgConfig } = await standIn(await findInstallation({ major: 18, headers: true }));
    const tools = await scratchFolder();
    const [make, compiler] = [findProgram("make"), await script("echo 'out of order' >&2; exit 1")];
    const path = process.env.PATH;
    vi.stubEnv("PATH", tools);
    await expectProblem({ pgConfig }, "needs make", "build-essential");
    await symlink(make, join(tools, "make"));
    await expectProblem({ pgConfig }, "needs a C compiler", "build-essential");
    for (const name of ["cc", "gcc", "clang"]) await symlink(compiler, join(tools, name));
    vi.stubEnv("PATH", `${tools}:${path}`);
    await expectProblem({ pgConfig }, "out of order", "development package");
  });

  test("a folder that it may not write to", async () => {
    const folder = await scratchFolder();
    const closed = join(folder, "closed");
    await mkdir(closed, { mode: 0o555 });
    const pgConfig = await answering("18.1", closed);
    // Root may write anywhere, so another user tries, with a copy of the package that it can read.
    for (const path of ["package.json", "extension"]) {
      await cp(join(PACKAGE_ROOT, path), join(folder, path), { recursive: true });
    }
    const compile = [
      "--ignoreConfig",
      "--noCheck",
      "--module",
      "nodenext",
      "--rewriteRelativeImportExtensions",
    ];
    const entry = join(PACKAGE_ROOT, "server/platform/local-postgres/extension.ts");
    await runProgram(join(PACKAGE_ROOT, "node_modules/.bin/tsc"), [...compile, "--outDir", folder, entry]);
    const program = `
      const { installExtension } = await import(process.argv[1]);
      await installExtension({ pgConfig: process.argv[2] }).catch((e) => console.log(e.message, e.fix));`;
    const args = [
      "--input-type=module",
      "--eval",
      program,
      join(folder, "local-postgres/extension.js"),
      pgConfig,
    ];
    const output = await runProgram(process.execPath, args, { user: serverUser() });
    expect(output).toContain(`cannot be written to ${closed} (EACCES). Run the command again with sudo`);
  });
});

describe("stageExtension", () => {
  test("lets a cluster use the extension though its installation has none, whatever the umask", {
    tags: "long",
  }, async () => {
    const installation = await standIn(await findInstallation({ major: 18, headers: true }));
    const lines = [];
    const into = join(await scratchFolder(), "it's a", "folder");
    const options = { pgConfig: installation.pgConfig, into, onProgress: (line) => lines.push(line) };
    const umask = process.umask(0o077);
    const settings = await stageExtension(options).finally(() => process.umask(umask));

    expect(await scanIn(installation, settings)).toEqual([{ scanned: true }]);
    await expect(scanIn(installation)).rejects.toThrow('"leafwatch" is not available');
    expect(await stageExtension(options)).toEqual(settings);
    expect(lines).toEqual([expect.stringContaining("Building"), expect.stringContaining("up to date")]);
  });

  test("refuses what PostgreSQL could not load", async () => {
    const into = await scratchFolder();
    const pgConfigOf = async (major) => (await findInstallation({ major, headers: true })).pgConfig;
    await expect(stageExtension({ pgConfig: await pgConfigOf(17), into })).rejects.toThrow("its own folders");
    await expect(stageExtension({ pgConfig: await pgConfigOf(18), into: `${into}/a:b` })).rejects.toThrow(
      "colon",
    );
  });
});
