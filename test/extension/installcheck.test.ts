import { execFile } from "node:child_process";
import { cp, readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { cleanEnvironment } from "../../server/platform/local-postgres/program.ts";
import { createScratchFolder } from "../../server/platform/local-postgres/scratch-folder.ts";
import { MAJORS, NEWEST_MAJOR } from "../../server/platform/model/versions.ts";
import { PACKAGE_ROOT } from "../../server/platform/package.ts";
import { startServer } from "../postgres.ts";

for (const major of MAJORS)
  test(
    `make, make install and make installcheck pass on PostgreSQL ${major}`,
    { tags: major === NEWEST_MAJOR ? [] : ["long"] },
    () => installAndCheck(major),
  );

async function installAndCheck(major) {
  const server = await startServer({ major, extension: false });
  onTestFinished(server.stop);
  const { path: cwd, remove } = await createScratchFolder();
  onTestFinished(remove);
  await cp(join(PACKAGE_ROOT, "extension"), cwd, { recursive: true });

  const { host, port, user, password } = server.connection;
  const env = { ...cleanEnvironment(), PGHOST: host, PGPORT: `${port}`, PGUSER: user, PGPASSWORD: password };
  const make = (goal) =>
    promisify(execFile)("make", [goal, `PG_CONFIG=${server.installation.pgConfig}`], { cwd, env });
  await make("clean");
  expect((await make("all")).stdout).toMatch(/ -Werror /);
  await make("install");
  const failure = await make("installcheck").then(
    () => "",
    (error) => `${error.stdout}${error.stderr}`,
  );

  const read = (path) => readFile(join(cwd, path), "utf8");
  for (const name of await readdir(join(cwd, "test/expected"))) {
    const result = await read(`results/${name}`)
      .catch(() => read(`output_iso/results/${name}`))
      .catch(() => `${name} did not run. ${failure}`);
    expect(result, failure).toBe(await read(`test/expected/${name}`));
  }
  expect(failure).toBe("");
}
