import { spawn } from "node:child_process";
import { fileURLToPath } from "node:url";
import { expect } from "vitest";
import { needsDashboard } from "../scripts/checkout.js";

const BIN = fileURLToPath(new URL("../bin/leafwatch.js", import.meta.url));
export const BUILT = fileURLToPath(new URL("../dist/server/main.js", import.meta.url));

/** A short command ends before optimised code or a small heap would pay. */
const SHORT_LIVED = ["--no-opt", "--min-semi-space-size=16"];

/**
 * Starts the real command, without the developer's own certificate authorities and settings for servers and stores.
 * `build.ts` has built the server, so only a command that needs the dashboard goes through the launcher.
 */
export function startCommand(args, env = {}) {
  const inherited = Object.entries(process.env).filter(
    ([name]) => !/^(PG|NODE_EXTRA_CA_CERTS|LEAFWATCH_(DATA|SECRET|HOST|PORT))/.test(name),
  );
  const program = needsDashboard(args) ? [BIN] : [...SHORT_LIVED, "--title=leafwatch", BUILT];
  const child = spawn(process.execPath, [...program, ...args], {
    env: { ...Object.fromEntries(inherited), ...env },
  });
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"]) {
    child[name].setEncoding("utf8").on("data", (text) => {
      output[name] += text;
    });
  }
  const exited = new Promise((resolve) => child.on("close", (code) => resolve({ code, ...output })));
  return { child, output, exited };
}

export function runCommand(args, env = {}) {
  return startCommand(args, env).exited;
}

/** For `toMatchObject` on what `runCommand` gives. */
export const failure = (cause) => ({ code: 1, stderr: expect.stringContaining(cause) });
