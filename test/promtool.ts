import { execFile } from "node:child_process";

/** Runs the `promtool` that is on PATH. The code is "ENOENT" if there is none. */
export function promtool(args: string[], input = ""): Promise<{ code: unknown; output: string }> {
  return new Promise((resolve) => {
    const child = execFile("promtool", args, (error, stdout, stderr) =>
      resolve({ code: error ? error.code : 0, output: stdout + stderr }),
    );
    child.stdin?.on("error", () => {}).end(input);
  });
}
