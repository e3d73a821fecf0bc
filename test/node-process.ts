import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { PACKAGE_ROOT } from "../server/platform/package.ts";

export interface NodeProcess {
  child: ChildProcess;
  /** The next line of its standard output. */
  nextLine(): Promise<string>;
  /** Signals its whole process group, as a terminal does, and waits for it to end. */
  kill(signal: NodeJS.Signals): Promise<void>;
}

/**
 * Runs JavaScript in a process of its own, for tests of what a kill leaves behind. `load(path)` there
 * imports a TypeScript file of the checkout. It ends when the test's process does. `wrapper` is a command to run it under.
 */
export function runInProcess(
  script: string,
  env: NodeJS.ProcessEnv = {},
  wrapper: string[] = [],
): NodeProcess {
  const prelude = `
    import { runnerImport } from "vite";
    const load = async (path) => (await runnerImport("./" + path, { logLevel: "silent" })).module;
    process.stdin.on("end", () => process.exit()).resume();`;
  const [program = "", ...args] = [
    ...wrapper,
    process.execPath,
    "--input-type=module",
    "--eval",
    `${prelude}\n${script}`,
  ];
  const child = spawn(program, args, {
    cwd: PACKAGE_ROOT,
    env: { ...process.env, ...env },
    detached: true,
    stdio: ["pipe", "pipe", "inherit"],
  });
  const exited = once(child, "exit");
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  return {
    child,
    async nextLine() {
      const line = await lines.next();
      if (line.done) throw new Error("The process ended before it printed a line.");
      return line.value;
    },
    async kill(signal) {
      if (child.pid && child.exitCode === null && child.signalCode === null) process.kill(-child.pid, signal);
      await exited;
    },
  };
}
