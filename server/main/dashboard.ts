import type { IncomingMessage, ServerResponse } from "node:http";
import { createRequire } from "node:module";
import { format } from "node:util";
import type { Logger } from "pino";
import { PACKAGE_ROOT } from "../platform/package.ts";

export type Dashboard = (request: IncomingMessage, response: ServerResponse) => Promise<void>;

/** The little that we use. Next.js's own types would redefine `process.env` for the whole backend. */
type Next = (options: { dir: string; dev: false; hostname: string; port: number }) => {
  prepare(): Promise<void>;
  getRequestHandler(): Dashboard;
};

const LEVELS = { log: "debug", info: "debug", debug: "debug", warn: "warn", error: "error" } as const;

/** Starts Next.js in this process. */
export async function loadDashboard(hostname: string, port: number, log: Logger): Promise<Dashboard> {
  // Next.js and React choose their build as they load.
  Object.assign(process.env, { NODE_ENV: "production" });
  // Next.js logs through the console, and standard output is for results alone.
  for (const [method, level] of Object.entries(LEVELS)) {
    Object.assign(console, {
      [method]: (...parts: unknown[]) => log[level]({ detail: format(...parts) }, "Next.js reported."),
    });
  }
  const next: Next = createRequire(import.meta.url)("next");
  const app = next({ dir: PACKAGE_ROOT, dev: false, hostname, port });
  await app.prepare();
  return app.getRequestHandler();
}
