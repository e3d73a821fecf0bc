import "../bin/node-version.js";
import { prepareCheckout } from "./checkout.js";
import { exitOnFailure, report, run, tool } from "./run.js";
import { ensureTestNeeds } from "./test-needs.js";

/**
 * @param {string} name
 * @param {string} program
 * @param {string[]} args
 * @returns {Promise<void>}
 */
async function step(name, program, args) {
  report(`\n== ${name}`);
  const startedMs = performance.now();
  await run(program, args, { stdout: true });
  report(`== ${name} passed in ${Math.round((performance.now() - startedMs) / 1000)} s`);
}

/**
 * @param {string[]} filters Playwright's if the first starts with "e2e", and otherwise Vitest's.
 * @returns {Promise<void>}
 */
async function runLongSuite(filters) {
  const isBrowser = filters[0]?.startsWith("e2e");
  if (!isBrowser) await step("Vitest", tool("vitest"), ["run", "--mode", "long", ...filters]);
  if (isBrowser || filters.length === 0) await step("Playwright", tool("playwright"), ["test", ...filters]);
}

await exitOnFailure(async () => {
  const [suite, ...filters] = process.argv.slice(2);
  // A missing program is named before the slow part of the build.
  await prepareCheckout({ dashboard: false });
  await ensureTestNeeds();
  await prepareCheckout({ dashboard: true });
  if (suite === "long") return runLongSuite(filters);
  await step("Lint", "npm", ["run", "-s", "lint"]);
  await step("Types", "npm", ["run", "-s", "typecheck"]);
  await step("Vitest", tool("vitest"), ["run"]);
  await step("Playwright", tool("playwright"), ["test", "--grep-invert", "@long"]);
});
