import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { PACKAGE_ROOT } from "../../server/platform/package.ts";

/** The real `leafwatch serve`, in a process of its own. */
export interface Dashboard {
  url: string;
  pid: number | undefined;
  /** With these, another command joins its store. */
  command: string;
  env: Record<string, string | undefined>;
  /** Until the last byte. Throws unless the page was drawn whole. */
  timePage(path: string): Promise<number>;
  stop(): Promise<void>;
}

/** How React reports a failure once the status has been sent. */
const STREAMED_FAILURE = /\\"digest\\":\\"\d|data-dgst="\d/;

export async function startDashboard(dataDir: string, checkout = PACKAGE_ROOT): Promise<Dashboard> {
  const inherited = Object.entries(process.env).filter(
    ([name]) => !name.startsWith("LEAFWATCH_") || name === "LEAFWATCH_CACHE_DIR",
  );
  const settings = { LEAFWATCH_DATA_DIR: dataDir, LEAFWATCH_PORT: "0", LEAFWATCH_LOG_LEVEL: "warn" };
  const command = join(checkout, "bin/leafwatch.js");
  const env = { ...Object.fromEntries(inherited), ...settings };
  const child = spawn(process.execPath, [command, "serve"], { env, stdio: ["ignore", "pipe", "inherit"] });
  const exited = once(child, "exit");
  const [line] = await Promise.race([once(createInterface(child.stdout), "line"), exited]);
  const url = /http:\S+/.exec(String(line))?.[0];
  if (!url) throw new Error("The dashboard did not start.");
  return {
    ...{ url, pid: child.pid, command, env },
    async timePage(path) {
      const startedMs = performance.now();
      const response = await fetch(url + path);
      const html = await response.text();
      if (!response.ok || STREAMED_FAILURE.test(html))
        throw new Error(`${path} failed, with ${response.status}.`);
      return performance.now() - startedMs;
    },
    async stop() {
      child.kill("SIGINT");
      await exited;
    },
  };
}
