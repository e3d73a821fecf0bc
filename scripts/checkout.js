import { existsSync, mkdirSync, readdirSync, renameSync, rmSync, statSync } from "node:fs";
import { rmdir } from "node:fs/promises";
import { dirname, join, relative } from "node:path";
import { claim, claimants, lockBuild, STATE_DIR } from "./claims.js";
import { installDependencies } from "./dependencies.js";
import { fingerprint, listFiles, readStamp, STAMP, writeStamp } from "./fingerprint.js";
import { ROOT, report, run, SetupError, tool } from "./run.js";

const SCHEMA = "server/platform/store/schema.prisma";
const CLIENT = "server/platform/store/generated";
const ANSWERS = "server/platform/http/generated";
const SERVER_INPUTS = [
  "server",
  "scripts/bundle.js",
  "tsconfig.server.json",
  "package.json",
  "package-lock.json",
];
const BROWSER_SAFE = /\/(model|format|published)(\.ts$|\/)/;
const DASHBOARD_INPUTS = [
  ...["app", "components", "public"],
  ...["next.config.js", "postcss.config.mjs", "postcss.config.js", "tsconfig.json", "package-lock.json"],
];

/**
 * @param {string[]} args The arguments of `leafwatch`.
 * @returns {boolean}
 */
export function needsDashboard(args) {
  if (args.includes("--help") || args.includes("-h")) return false;
  // After a leading option, any word may be the command.
  const words = args[0]?.startsWith("-") ? args : args.slice(0, 1);
  return words.includes("serve") || words.includes("demo");
}

/** @returns {Promise<void>} */
async function generateClient() {
  const stamp = fingerprint([SCHEMA, "package-lock.json"]);
  if (readStamp(CLIENT) === stamp) return;
  report("Generating the Prisma client");
  // Generating needs no schema engine. Naming one, any one, keeps Prisma from downloading it.
  await run(tool("prisma"), ["generate", "--schema", SCHEMA, "--no-hints"], {
    env: { PRISMA_SCHEMA_ENGINE_BINARY: process.execPath, PRISMA_HIDE_UPDATE_MESSAGE: "1" },
  });
  writeStamp(CLIENT, stamp);
}

/** @returns {Promise<void>} */
async function generateAnswers() {
  // It takes a while, so it goes by the files that declare answers, and not by every source.
  const sources = listFiles("server").filter(
    (file) => /\/(model|api|features?)(\.ts$|\/)/.test(file) && !file.startsWith(ANSWERS),
  );
  const stamp = fingerprint([...sources, "scripts/answer-schemas.js", "package-lock.json"]);
  if (readStamp(ANSWERS) === stamp) return;
  report("Describing the API's answers");
  await run(process.execPath, ["scripts/answer-schemas.js", ANSWERS]);
  writeStamp(ANSWERS, stamp);
}

/**
 * Moves a build into dist/ file by file, so that a running command never finds one absent or half written.
 * @param {string} staging
 * @returns {boolean} False if stale files had to stay, for the sake of such a command.
 */
function publishServer(staging) {
  const fresh = new Set(listFiles(staging).map((file) => join("dist", relative(staging, file))));
  rmSync(join(ROOT, "dist", STAMP), { force: true });
  for (const file of fresh) {
    mkdirSync(dirname(join(ROOT, file)), { recursive: true });
    renameSync(join(ROOT, staging, relative("dist", file)), join(ROOT, file));
  }
  const stale = listFiles("dist").filter((file) => !fresh.has(file));
  if (stale.length > 0 && claimants("running").length > 0) return false;
  for (const file of stale) rmSync(join(ROOT, file));
  return true;
}

/** @returns {void} */
function removeStaging() {
  for (const name of readdirSync(STATE_DIR).filter((entry) => entry.startsWith("dist-"))) {
    rmSync(join(STATE_DIR, name), { recursive: true, force: true });
  }
}

/** @returns {Promise<void>} */
async function compileServer() {
  const stamp = fingerprint(SERVER_INPUTS);
  const untidyStamp = `${stamp}, with stale files`;
  const built = readStamp("dist");
  if (built === stamp || (built === untidyStamp && claimants("running").length > 0)) return;
  report("Compiling the server");
  const staging = relative(ROOT, join(STATE_DIR, `dist-${process.pid}`));
  removeStaging();
  await run(process.execPath, ["scripts/bundle.js", "./server/main/main.ts", join(staging, "server")]);
  writeStamp("dist", publishServer(staging) ? stamp : untidyStamp);
  removeStaging();
}

/** @returns {Promise<void>} */
async function buildDashboard() {
  const stamp = fingerprint([
    ...DASHBOARD_INPUTS,
    ...listFiles("server").filter((file) => BROWSER_SAFE.test(file)),
  ]);
  if (readStamp(".next") === stamp) return;
  // Next.js empties .next as it starts a build, and a server reads from there for as long as it runs.
  const [pid] = claimants("serving");
  if (pid !== undefined) {
    throw new SetupError(`The dashboard needs a new build, but process ${pid} is serving it. Stop it first.`);
  }
  report("Building the dashboard");
  rmSync(join(ROOT, ".next", STAMP), { force: true });
  await run(tool("next"), ["build"], { env: { NODE_ENV: "production" } });
  // In a container or in CI, Next.js makes this folder for its telemetry, even with that turned off. Only an empty one goes.
  await rmdir(join(ROOT, "cache")).catch(() => {});
  writeStamp(".next", stamp);
}

/**
 * `sudo leafwatch extension install` must not leave a user's checkout with files that only root can replace.
 * @returns {Promise<void>}
 */
async function returnOutputsToOwner() {
  const { uid, gid } = statSync(ROOT);
  if (process.getuid?.() !== 0 || uid === 0) return;
  const outputs = [
    STATE_DIR,
    ...["node_modules", CLIENT, ANSWERS, "dist", ".next", "next-env.d.ts"].map((path) => join(ROOT, path)),
  ];
  await run("chown", ["-hR", `${uid}:${gid}`, ...outputs.filter(existsSync)]);
}

/**
 * Installs and builds whatever is out of date, then marks it as in use until this process ends.
 * @param {{ dashboard: boolean }} needs
 * @returns {Promise<void>}
 */
export async function prepareCheckout({ dashboard }) {
  const unlock = await lockBuild();
  try {
    await installDependencies();
    await generateClient();
    await generateAnswers();
    await compileServer();
    if (dashboard) await buildDashboard();
    claim("running");
    if (dashboard) claim("serving");
  } finally {
    unlock();
    await returnOutputsToOwner();
  }
}
