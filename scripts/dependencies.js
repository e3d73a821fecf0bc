import { existsSync, lstatSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { claimants, STATE_DIR } from "./claims.js";
import { ROOT, report, run, SetupError } from "./run.js";

/** @typedef {Record<string, { version?: string, optional?: boolean }>} Packages */

const NPM_CI_FLAGS = [
  ...["--include=dev", "--include=optional", "--loglevel=error"],
  // No dependency needs its install script, and our own `prepare` would wait for the lock that we hold.
  "--ignore-scripts",
  // An npm that runs us, to pack or to install from git, hands its own flags down.
  ...["--no-global", "--location=project", "--no-dry-run", "--no-json"],
];

/**
 * @param {string} file
 * @returns {Packages | null}
 */
function readPackages(file) {
  try {
    return JSON.parse(readFileSync(join(ROOT, file), "utf8")).packages;
  } catch {
    return null;
  }
}

/**
 * npm writes its own record last, so an interrupted install has none, and `npm install` by hand counts.
 * @returns {boolean}
 */
function matchesLockfile() {
  const wanted = readPackages("package-lock.json");
  const installed = readPackages("node_modules/.package-lock.json");
  if (!wanted || !installed) return false;
  return Object.entries(wanted).every(([path, { version, optional }]) => {
    const present = installed[path];
    return present ? present.version === version : path === "" || optional === true;
  });
}

/**
 * `npm ci` empties node_modules, which behind a link is another checkout's too.
 * @returns {boolean}
 */
function isManagedByHand() {
  const linked = lstatSync(join(ROOT, "node_modules"), { throwIfNoEntry: false })?.isSymbolicLink();
  return linked === true || existsSync(join(STATE_DIR, "keep-node-modules"));
}

/** @returns {Promise<void>} */
export async function installDependencies() {
  if (isManagedByHand() || matchesLockfile()) return;
  const [pid] = claimants("running");
  if (pid !== undefined) {
    throw new SetupError(`The dependencies have changed, but process ${pid} is using them. Stop it first.`);
  }
  report("Installing dependencies");
  await run("npm", ["ci", ...NPM_CI_FLAGS]);
}
