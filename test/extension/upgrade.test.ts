import { execFileSync, spawnSync } from "node:child_process";
import { copyFile, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { withSession } from "../../server/platform/connections/session.ts";
import { describeTarget } from "../../server/platform/local-postgres/extension-build.ts";
import { createScratchFolder } from "../../server/platform/local-postgres/scratch-folder.ts";
import { PACKAGE_ROOT } from "../../server/platform/package.ts";
import { readContact } from "../../server/sources/connection-report.ts";
import { EXTENSION_VERSION } from "../../server/sources/extension-update.ts";
import { runCommand } from "../command.ts";
import { connectionUrl, startServer, type TestServer } from "../postgres.ts";
import { installationWithExtension } from "../private-installation.ts";

const RELEASE_0_1_0 = "0d3655f";
const UPDATE = { language: "sql", text: "ALTER EXTENSION leafwatch UPDATE;" };

const OBJECTS = `SELECT pg_get_functiondef(p.oid), p.proacl::text, obj_description(p.oid), obj_description(e.oid) AS about,
    e.extversion FROM pg_extension e JOIN pg_depend d ON d.refobjid = e.oid AND d.deptype = 'e'
  LEFT JOIN pg_proc p ON p.oid = d.objid WHERE e.extname = 'leafwatch' ORDER BY 1`;

/** Copies what is already built, where installing would build it again. */
async function installNewFiles({ installation }: TestServer): Promise<void> {
  const from = await describeTarget((await installationWithExtension(installation.major)).pgConfig);
  const to = await describeTarget(installation.pgConfig);
  for (const folder of ["libraryDir", "extensionDir"]) {
    for (const name of (await readdir(from[folder])).filter((file) => file.startsWith("leafwatch"))) {
      await rm(join(to[folder], name), { force: true });
      await copyFile(join(from[folder], name), join(to[folder], name));
    }
  }
}

/** The script of 1.0 is the released one, and only the library is newer. */
async function imitateOldFiles(server: TestServer): Promise<void> {
  await installNewFiles(server);
  const control = join(
    (await describeTarget(server.installation.pgConfig)).extensionDir,
    "leafwatch.control",
  );
  await writeFile(control, (await readFile(control, "utf8")).replace(`'${EXTENSION_VERSION}'`, "'1.0'"));
}

async function buildOldFiles({ installation }: TestServer): Promise<void> {
  const { path, remove } = await createScratchFolder();
  onTestFinished(remove);
  const input = execFileSync("git", ["archive", `${RELEASE_0_1_0}:extension`], { cwd: PACKAGE_ROOT });
  execFileSync("tar", ["-x", "-C", path], { input });
  execFileSync("make", ["-s", "install", `PG_CONFIG=${installation.pgConfig}`], { cwd: path });
}

async function upgradeFrom(installOldFiles: (server: TestServer) => Promise<void>): Promise<void> {
  const server = await startServer({ extension: false });
  onTestFinished(server.stop);
  await installOldFiles(server);
  // Granted one by one, as the advice of 0.1.0 had it, so that the update must not take anything away.
  await server.query(`CREATE EXTENSION leafwatch; CREATE TABLE t (k int PRIMARY KEY);
    INSERT INTO t SELECT generate_series(1, 1000);
    CREATE ROLE monitor LOGIN PASSWORD 'pw' IN ROLE pg_read_all_stats, pg_read_all_settings;
    GRANT EXECUTE ON FUNCTION leafwatch_btree, leafwatch_pages, leafwatch_pgstatindex TO monitor`);
  const connection = { ...server.connection, user: "monitor", password: "pw" };

  async function expectMeasured(): Promise<void> {
    const { stdout } = await runCommand(["scan", connectionUrl(connection), "--format", "json"]);
    expect(JSON.parse(stdout).indexes).toContainEqual(
      expect.objectContaining({ name: "t_pkey", source: "exact" }),
    );
    const client = await server.connect(connection);
    expect((await client.query("SELECT leaf_pages FROM leafwatch_pgstatindex('t_pkey')")).rowCount).toBe(1);
    await client.end();
  }
  async function contact() {
    const { capabilities, report } = await withSession(connection, undefined, readContact);
    expect(report.checks.filter(({ status }) => status !== "ok")).toEqual([]);
    return {
      scansTables: capabilities.scansTables,
      predictsKinds: capabilities.predictsKinds,
      ...report.checks.find(({ topic }) => topic === "update"),
    };
  }
  const told = (fix: RegExp) => ({
    scansTables: false,
    predictsKinds: false,
    fix: expect.stringMatching(fix),
  });

  expect(await contact()).toMatchObject({
    ...told(/has the files of version 1\.0\. Install/),
    summary: expect.stringMatching(/has version 1\.0 .* Version 1\.1 measures tables/),
    commands: [UPDATE],
  });
  await expectMeasured();

  await installNewFiles(server);
  expect(await contact()).toMatchObject({ ...told(/has the new files already/), commands: [UPDATE] });
  await expectMeasured();

  await server.query(UPDATE.text);
  await expectMeasured();
  const { commands } = await contact();
  await server.query(commands[0].text);
  expect(await contact()).toEqual({ scansTables: true, predictsKinds: true });

  const fresh = await server.createDatabase();
  await fresh.query("CREATE EXTENSION leafwatch");
  await server.query("DROP OWNED BY monitor");
  expect(await server.query(OBJECTS)).toEqual(await fresh.query(OBJECTS));
  expect((await fresh.query(OBJECTS))[0].extversion).toBe(EXTENSION_VERSION);

  // As a standby is, once its primary has been updated.
  await server.query("GRANT pg_monitor TO monitor");
  await installOldFiles(server);
  expect(await contact()).toMatchObject({ ...told(/^Install the new files/), commands: [] });
}

test("a database at 1.0 is measured, is told each step, and ends as a new one", () =>
  upgradeFrom(imitateOldFiles));

// A shallow clone lacks that commit.
const hasRelease = spawnSync("git", ["cat-file", "-e", RELEASE_0_1_0], { cwd: PACKAGE_ROOT }).status === 0;

test.runIf(hasRelease)("so is one with the library of 0.1.0", { tags: "long" }, () =>
  upgradeFrom(buildOldFiles),
);
