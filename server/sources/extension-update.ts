import type { Check } from "../clusters/model.ts";
import { isOlderExtension } from "../platform/model/versions.ts";
import { type Capabilities, lacksNewFiles } from "./capabilities.ts";

// What a database with an earlier version of our extension is told. It goes on being measured, so this is no fault.

/** What each version adds, oldest first. The last is the one that this release comes with. */
const ADDITIONS = {
  "1.1":
    "measures tables and their TOAST tables with no right to read them, counts their dead tuples, checks B-trees for corruption, and predicts the size after rebuild of other kinds of index than B-tree",
};

/** Those that came after 1.0, and need a grant. */
export const LATER_FUNCTIONS = ["leafwatch_table", "leafwatch_predict", "leafwatch_brin", "leafwatch_verify"];

export const EXTENSION_VERSION = Object.keys(ADDITIONS).at(-1) as string;

const UPDATE = { language: "sql", text: "ALTER EXTENSION leafwatch UPDATE;" } as const;
const INSTALL =
  "Install the new files on the database host and on each standby, with `leafwatch extension install` or from `leafwatch extension archive`. That needs no restart.";

type Advice = Pick<Check, "summary" | "fix" | "commands">;

function olderVersion({ extensions, isStandby }: Capabilities, version: string): Advice {
  const { installedVersion } = extensions.leafwatch;
  const additions = Object.entries(ADDITIONS).flatMap(([later, adds]) =>
    isOlderExtension(version, later) ? `Version ${later} ${adds}.` : [],
  );
  const summary = [`This database has version ${version} of the leafwatch extension.`, ...additions].join(
    " ",
  );
  const run = `this as a superuser, in a new session of this database${isStandby ? " on the primary" : ""}.`;
  const advise = (fix: string): Advice => ({ summary, fix, commands: [UPDATE] });
  if (installedVersion === null)
    return advise(`The server may still have the old files. ${INSTALL} Then run ${run}`);
  if (isOlderExtension(installedVersion, EXTENSION_VERSION))
    return advise(`The server has the files of version ${installedVersion}. ${INSTALL} Then run ${run}`);
  return advise(`The server has the new files already. Run ${run}`);
}

function whatIsLeft(capabilities: Capabilities): Advice | null {
  const { version, installedVersion, quotedSchema, fault } = capabilities.extensions.leafwatch;
  if (version === null || fault) return null;
  if (isOlderExtension(version, EXTENSION_VERSION)) return olderVersion(capabilities, version);
  if (lacksNewFiles(capabilities.extensions.leafwatch)) {
    const summary = `This database has version ${version} of the leafwatch extension, but the server has the files of ${installedVersion}, which cannot measure tables.`;
    return { summary, fix: INSTALL, commands: [] };
  }
  // A role that was granted the functions one by one has not got the new ones.
  const { readPath, scansTables, predictsKinds, scansRanges, verifiesIndexes } = capabilities;
  if (readPath === null || (scansTables && predictsKinds && scansRanges && verifiesIndexes)) return null;
  const { quotedRole } = capabilities;
  return {
    summary: `Role ${quotedRole} may not call all of the functions that version ${version} added.`,
    fix: "Run this as a superuser. It grants no right to read any table.",
    commands: [
      {
        language: "sql",
        text: `GRANT EXECUTE ON FUNCTION ${LATER_FUNCTIONS.map((name) => `${quotedSchema}.${name}`).join(", ")} TO ${quotedRole};`,
      },
    ],
  };
}

/** Nothing if the extension is up to date, or is not there. */
export function updateCheck(capabilities: Capabilities): Check[] {
  const advice = whatIsLeft(capabilities);
  return advice ? [{ topic: "update", status: "ok", ...advice }] : [];
}
