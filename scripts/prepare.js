// npm runs `prepare` before it packs a checkout, which is also how it installs from git. A package has to
// come built: Next.js cannot build under node_modules, and the folder may be read-only by then.

import "../bin/node-version.js";
import { realpathSync } from "node:fs";
import { prepareCheckout } from "./checkout.js";
import { exitOnFailure, ROOT } from "./run.js";

/**
 * npm also runs `prepare` after it has installed a checkout's own dependencies. Commands build for themselves.
 * @returns {boolean}
 */
function isInstallingDependencies() {
  const { npm_command: command, npm_config_global: global, npm_config_local_prefix: project } = process.env;
  if (command === "pack" || command === "publish" || global === "true") return false;
  return project !== undefined && realpathSync(project) === ROOT;
}

if (!isInstallingDependencies()) await exitOnFailure(() => prepareCheckout({ dashboard: true }));
