import { fileURLToPath } from "node:url";
import { report, run, SetupError } from "./run.js";

/** @typedef {typeof import("../server/platform/local-postgres/program.ts")} Programs */
/** @typedef {{ name: string, debianPackages: string[], otherwise: string }} Missing */

const CHROMIUM_NAMES = ["chromium-headless-shell", "chromium", "chromium-browser"];

/**
 * @param {string} path
 * @returns {Promise<unknown>} A module of the server, from its TypeScript source.
 */
async function importSource(path) {
  const { runnerImport } = await import("vite");
  return (await runnerImport(fileURLToPath(new URL(path, import.meta.url)))).module;
}

/**
 * @param {Programs} programs
 * @returns {Missing[]}
 */
function missingPrograms({ findProgram, isProgram }) {
  const chromium = process.env.LEAFWATCH_CHROMIUM;
  if (chromium && !isProgram(chromium) && !findProgram(chromium)) {
    throw new SetupError(`LEAFWATCH_CHROMIUM is ${chromium}, which is not a program.`);
  }
  const otherwise = "on macOS, `xcode-select --install`";
  /** @type {Missing[]} */
  const missing = [];
  if (!process.env.CC && !["cc", "gcc", "clang"].some(findProgram)) {
    missing.push({ name: "a C compiler", debianPackages: ["gcc", "libc6-dev"], otherwise });
  }
  if (!findProgram("make")) missing.push({ name: "make", debianPackages: ["make"], otherwise });
  if (!findProgram("openssl")) missing.push({ name: "openssl", debianPackages: ["openssl"], otherwise });
  if (!chromium && !CHROMIUM_NAMES.some(findProgram)) {
    const setting = "or set LEAFWATCH_CHROMIUM to the path of a Chromium or Chrome";
    missing.push({ name: "chromium", debianPackages: ["chromium-headless-shell"], otherwise: setting });
  }
  if (!findProgram("pgbouncer") && !isProgram("/usr/sbin/pgbouncer")) {
    missing.push({
      name: "PgBouncer",
      debianPackages: ["pgbouncer"],
      otherwise: "on macOS, `brew install pgbouncer`",
    });
  }
  if (!findProgram("promtool")) {
    missing.push({
      name: "promtool",
      debianPackages: ["prometheus"],
      otherwise: "on macOS, `brew install prometheus`",
    });
  }
  return missing;
}

/** @returns {Promise<void>} */
async function ensurePrograms() {
  const programs = /** @type {Programs} */ (
    await importSource("../server/platform/local-postgres/program.ts")
  );
  const packages = missingPrograms(programs).flatMap((program) => program.debianPackages);
  if (packages.length > 0 && process.getuid?.() === 0 && programs.findProgram("apt-get")) {
    report(`Installing ${packages.join(", ")}`);
    await run("sh", ["scripts/apt-install.sh", ...packages]);
  }
  const lines = missingPrograms(programs).map(
    ({ name, debianPackages, otherwise }) =>
      `The tests need ${name}. Install it with \`sudo apt install ${debianPackages.join(" ")}\` (${otherwise}).`,
  );
  if (lines.length > 0) throw new SetupError(lines.join("\n"));
}

/** @returns {Promise<void>} */
async function ensurePostgres() {
  const { findInstallation } =
    /** @type {typeof import("../server/platform/local-postgres/installation.ts")} */ (
      await importSource("../server/platform/local-postgres/installation.ts")
    );
  const { describeError } = /** @type {typeof import("../server/platform/model/problem.ts")} */ (
    await importSource("../server/platform/model/problem.ts")
  );
  const { MAJORS } = /** @type {typeof import("../server/platform/model/versions.ts")} */ (
    await importSource("../server/platform/model/versions.ts")
  );
  for (const major of MAJORS) {
    await findInstallation({ major, headers: true, onProgress: report }).catch((error) => {
      throw new SetupError(describeError(error));
    });
  }
}

/**
 * Installs what it can of what the tests need, and names the rest. The dependencies must be installed.
 * @returns {Promise<void>}
 */
export async function ensureTestNeeds() {
  await ensurePrograms();
  await ensurePostgres();
}
