import { spawn } from "node:child_process";
import { fileURLToPath } from "node:url";
import { expect } from "vitest";

const BIN = fileURLToPath(new URL("../bin/leafwatch.js", import.meta.url));

/** Starts the real command, without the developer's own PG* and LEAFWATCH_* settings for servers and stores. */
export function startCommand(args, env = {}) {
  const inherited = Object.entries(process.env).filter(
    ([name]) => !/^(PG|LEAFWATCH_(DATA|SECRET|HOST|PORT))/.test(name),
  );
  const child = spawn(process.execPath, [BIN, ...args], {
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
