import { realpath } from "node:fs/promises";
import { join } from "node:path";
import { readClusterFiles } from "../platform/local-postgres/cluster-files.ts";
import { findMicromamba } from "../platform/local-postgres/fetch-installation.ts";
import { listInstallations } from "../platform/local-postgres/installation.ts";
import { NEWEST_MAJOR, OLDEST_MAJOR } from "../platform/model/versions.ts";
import { VERSION } from "../platform/package.ts";
import { type Home, hasServer } from "../platform/store/home.ts";
import { type DoctorCheck, failed, ok, warning } from "./verdict.ts";

/** A Node.js that is too old never gets this far: the command's launcher refuses it. */
export function checkNode(): DoctorCheck {
  return ok(
    "node",
    `Leafwatch ${VERSION} on Node.js ${process.versions.node}, ${process.platform} ${process.arch}.`,
  );
}

/** The private cluster needs the major version that made it. */
export async function checkPrograms(home: Home): Promise<DoctorCheck[]> {
  if (home.databaseUrl) return [];
  const files = hasServer(home) ? await readClusterFiles(await realpath(join(home.dataDir, "store"))) : null;
  const found = (await listInstallations()).find(({ major }) => major === (files?.major ?? major));
  if (found)
    return [ok("postgresql", `PostgreSQL ${found.major} in ${found.binDir} runs the private cluster.`)];
  const summary = `The private cluster needs PostgreSQL ${files?.major ?? `${OLDEST_MAJOR} to ${NEWEST_MAJOR}`}, which was not found.`;
  const fix = "Install it, or set LEAFWATCH_PG_BIN to the folder of its programs.";
  return [
    findMicromamba()
      ? warning("postgresql", summary, `${fix} Otherwise the next start fetches it with micromamba.`)
      : failed("postgresql", summary, fix),
  ];
}
