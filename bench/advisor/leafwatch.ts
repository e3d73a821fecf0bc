import { join } from "node:path";
import { cleanEnvironment, runProgram } from "../../server/platform/local-postgres/program.ts";
import { PACKAGE_ROOT } from "../../server/platform/package.ts";
import type { DatabaseAdvice } from "../../server/workload/model.ts";
import { connectionUrl, type TestDatabase } from "../../test/postgres.ts";
import { READER } from "./databases.ts";

/** Runs the real command with its default settings, as a role that can only read. */
export function runLeafwatch(
  command: string,
  database: TestDatabase,
  format: string,
  flags: string[] = [],
): Promise<string> {
  const url = connectionUrl({ ...database.connection, user: READER, password: null });
  return runProgram(
    process.execPath,
    [join(PACKAGE_ROOT, "dist/server/main.js"), command, url, "--format", format, ...flags],
    { env: { ...cleanEnvironment(), PGPASSWORD: READER } },
  );
}

export async function advise(
  database: TestDatabase,
): Promise<Pick<DatabaseAdvice, "suggestions" | "unplanned">> {
  return JSON.parse(await runLeafwatch("advise", database, "json"));
}

const OBJECTIONS = ["duplicate", "redundant", "blocks-hot"];

/** The findings of `scan` that call an index needless or harmful. The workloads start with none. */
export async function listObjections(database: TestDatabase): Promise<string[]> {
  const { findings }: { findings: { kind: string; name: string }[] } = JSON.parse(
    await runLeafwatch("scan", database, "json"),
  );
  return findings.filter(({ kind }) => OBJECTIONS.includes(kind)).map(({ kind, name }) => `${kind}: ${name}`);
}
