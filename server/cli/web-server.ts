import { Console } from "node:console";
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { createRequire } from "node:module";
import type { AddressInfo } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { foreignRequestReason } from "../api/request-guard.ts";
import type { ListenSettings } from "../api/settings.ts";
import { PACKAGE_ROOT } from "../cluster/package-root.ts";
import { errorCode, Problem, type ProblemBody } from "../model/problem.ts";

type Handler = (request: IncomingMessage, response: ServerResponse) => Promise<void>;

/** The little that we use. Next.js's own types would redefine `process.env` for the whole backend. */
type Next = (options: { dir: string; dev: false; hostname: string; port: number }) => {
  prepare(): Promise<void>;
  getRequestHandler(): Handler;
};

// An open page asks the API whether Leafwatch is there, and then fetches itself again. If that second
// request is cut or refused, the page is lost. So the API stops first, and pages a moment later.
const QUIET_MS = 500;
const DRAIN_LIMIT_MS = 5000;

export interface WebServer {
  url: string;
  /** Until this is called, requests are told to come back. */
  serveDashboard(): Promise<void>;
  /** Lets requests under way finish first, for a few seconds. */
  close(): Promise<void>;
}

export function urlOf({ host, port }: ListenSettings): string {
  return `http://${host.includes(":") ? `[${host}]` : host}:${port}`;
}

function refuse(response: ServerResponse, status: number, problem: Omit<ProblemBody, "fields">): void {
  const error: ProblemBody = { ...problem, fields: {} };
  response.writeHead(status, { "content-type": "application/json", "x-content-type-options": "nosniff" });
  response.end(JSON.stringify({ error }));
}

async function loadDashboard({ host, port }: ListenSettings): Promise<Handler> {
  // Next.js and React choose their build as they load.
  Object.assign(process.env, { NODE_ENV: "production" });
  // Next.js logs through the console, and standard output is for results alone.
  globalThis.console = new Console(process.stderr);
  const next: Next = createRequire(import.meta.url)("next");
  const app = next({ dir: PACKAGE_ROOT, dev: false, hostname: host, port });
  await app.prepare();
  return app.getRequestHandler();
}

/** Takes the port before anything slow is started, so that a clash is reported at once. */
export async function listen(settings: ListenSettings): Promise<WebServer> {
  let dashboard: Handler | null = null;
  let stopping = false;
  let underWay = 0;
  let lastAnswerMs = Number.NEGATIVE_INFINITY;
  const server = createServer((request, response) => {
    const foreign = foreignRequestReason(request.headers);
    if (foreign)
      refuse(response, 403, {
        code: "forbidden",
        message: foreign,
        fix: "Open it at the address that it printed.",
      });
    else if (dashboard && !(stopping && request.url?.startsWith("/api/"))) {
      underWay += 1;
      response.once("close", () => {
        underWay -= 1;
        lastAnswerMs = performance.now();
      });
      dashboard(request, response).catch(() => response.destroy());
    } else
      refuse(response, 503, {
        code: "unavailable",
        message: stopping ? "Leafwatch is stopping." : "Leafwatch is starting.",
        fix: "Try again in a moment.",
      });
  });
  // Next.js would take these without passing them through the guard, and the dashboard needs none.
  server.on("upgrade", (_, socket) => socket.destroy());
  await once(server.listen(settings.port, settings.host), "listening").catch((error: unknown) => {
    const taken = errorCode(error) === "EADDRINUSE";
    const cause = taken ? "the port is in use" : (error as Error).message;
    throw new Problem(taken ? "conflict" : "unavailable", `Cannot listen at ${urlOf(settings)}: ${cause}.`, {
      fix: "Leafwatch may be running already. If not, choose another port with LEAFWATCH_PORT.",
    });
  });
  const bound = { host: settings.host, port: (server.address() as AddressInfo).port };
  return {
    url: urlOf(bound),
    async serveDashboard() {
      dashboard = await loadDashboard(bound);
    },
    async close() {
      stopping = true;
      const limitMs = performance.now() + DRAIN_LIMIT_MS;
      const busy = (): boolean => underWay > 0 || performance.now() < lastAnswerMs + QUIET_MS;
      while (busy() && performance.now() < limitMs) await sleep(25);
      const closed = once(server.close(), "close");
      server.closeAllConnections();
      await closed;
    },
  };
}
