import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { createRequire } from "node:module";
import type { AddressInfo } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { format } from "node:util";
import type { Logger } from "pino";
import { type AccessSettings, urlOf } from "../platform/http/access-settings.ts";
import { explain, problemResponse } from "../platform/http/responses.ts";
import { markVisit, refuseForeignOrigin } from "../platform/http/visit.ts";
import { errorCode, Problem } from "../platform/model/problem.ts";
import { PACKAGE_ROOT } from "../platform/package.ts";
import type { Gate } from "./backend.ts";
import { isRoute } from "./page-guard.ts";

// An open page asks the API whether Leafwatch is there, and then fetches itself again. If that second
// request is cut or refused, the page is lost. So the API stops first, and pages a moment later.
const QUIET_MS = 500;
const DRAIN_LIMIT_MS = 5000;

export interface WebServer {
  url: string;
  /** Until this is called, requests are told to come back. */
  serveDashboard(gate: Gate): Promise<void>;
  /** Lets requests under way finish first, for a few seconds. */
  close(): Promise<void>;
}

interface State {
  serving: { dashboard: Dashboard; gate: Gate } | null;
  isStopping: boolean;
  underWay: number;
  lastAnswerMs: number;
}

function unavailable(message: string): Problem {
  return new Problem("unavailable", message, { fix: "Try again in a moment." });
}

async function send(response: ServerResponse, answer: Response): Promise<void> {
  const body = await answer.text();
  response.writeHead(answer.status, {
    ...Object.fromEntries(answer.headers),
    "x-content-type-options": "nosniff",
  });
  response.end(body);
}

function urlAskedFor({ url = "" }: IncomingMessage): URL {
  if (url.startsWith("/")) return new URL(`http://leafwatch${url}`);
  throw new Problem("invalid", "The request names no path.");
}

/** Next.js answers 500 to a path that it cannot decode, such as `%ff`. Taken literally, it is simply not found. */
function withDecodablePath(url: string): string {
  return url.replace(/^[^?]*/, (path) => {
    try {
      decodeURIComponent(path);
      return path;
    } catch {
      return path.replaceAll("%", "%25");
    }
  });
}

async function handle(state: State, request: IncomingMessage, response: ServerResponse): Promise<void> {
  request.url = withDecodablePath(request.url ?? "");
  const url = urlAskedFor(request);
  const { serving, isStopping } = state;
  const ok = (): Promise<void> =>
    send(response, Response.json({ status: "ok" }, { headers: { "cache-control": "no-store" } }));
  if (url.pathname === "/healthz") return ok();
  const asksReady = url.pathname === "/readyz";
  if (!serving || (isStopping && (asksReady || isRoute(url.pathname))))
    throw unavailable(isStopping ? "Leafwatch is stopping." : "Leafwatch is starting.");
  if (asksReady) {
    const readiness = await serving.gate.checkReadiness();
    if (readiness.ready) return ok();
    throw unavailable(readiness.reason);
  }
  state.underWay += 1;
  response.once("close", () => {
    state.underWay -= 1;
    state.lastAnswerMs = performance.now();
  });
  const headers = new Headers(Object.entries(request.headers).map(([name, value]) => [name, String(value)]));
  const refusal = await serving.gate.guardPage(request.method ?? "GET", url, headers);
  return refusal ? send(response, refusal) : serving.dashboard(request, response);
}

export async function listen(settings: AccessSettings, log: Logger): Promise<WebServer> {
  const state: State = {
    serving: null,
    isStopping: false,
    underWay: 0,
    lastAnswerMs: Number.NEGATIVE_INFINITY,
  };
  const server = createServer(async (request, response) => {
    // The query is left out: it can hold an OIDC code.
    const [path = "", startedMs] = [request.url?.split("?")[0], performance.now()];
    response.once("finish", () => {
      const durationMs = Math.round(performance.now() - startedMs);
      log.debug(
        { method: request.method, path, status: response.statusCode, durationMs },
        "A request ended.",
      );
    });
    try {
      markVisit(request.socket.remoteAddress ?? "", request.headers, settings);
      refuseForeignOrigin(request.headers, settings);
      await handle(state, request, response);
    } catch (error) {
      const problem = explain(log, error, path);
      if (response.headersSent) response.destroy();
      else await send(response, problemResponse(problem));
    }
  });
  // Next.js would take these without passing them through the guard, and the dashboard needs none.
  server.on("upgrade", (_, socket) => socket.destroy());
  // Longer than the minute for which proxies keep an idle connection, so that they never write to a closing one.
  server.keepAliveTimeout = 75_000;
  await once(server.listen(settings.port, settings.host), "listening").catch((error: unknown) => {
    const address = `Cannot listen at ${urlOf(settings)}`;
    if (errorCode(error) === "EADDRINUSE") {
      throw new Problem("conflict", `${address}: the port is in use.`, {
        fix: "Leafwatch may be running already. If not, choose another port with LEAFWATCH_PORT.",
        cause: error,
      });
    }
    throw new Problem("unavailable", `${address}: ${(error as Error).message}.`, {
      fix: "Check LEAFWATCH_HOST and LEAFWATCH_PORT.",
    });
  });
  const bound = { host: settings.host, port: (server.address() as AddressInfo).port };
  return {
    url: urlOf(bound),
    async serveDashboard(gate) {
      state.serving = { gate, dashboard: await loadDashboard("localhost", bound.port, log) };
    },
    async close() {
      state.isStopping = true;
      const limitMs = performance.now() + DRAIN_LIMIT_MS;
      const busy = (): boolean => state.underWay > 0 || performance.now() < state.lastAnswerMs + QUIET_MS;
      while (busy() && performance.now() < limitMs) await sleep(25);
      const closed = once(server.close(), "close");
      server.closeAllConnections();
      await closed;
    },
  };
}

export type Dashboard = (request: IncomingMessage, response: ServerResponse) => Promise<void>;

/** The little that we use. Next.js's own types would redefine `process.env` for the whole backend. */
type Next = (options: { dir: string; dev: false; hostname: string; port: number }) => {
  prepare(): Promise<void>;
  getRequestHandler(): Dashboard;
};

const LEVELS = { log: "debug", info: "debug", debug: "debug", warn: "warn", error: "error" } as const;

/** Starts Next.js in this process. */
async function loadDashboard(hostname: string, port: number, log: Logger): Promise<Dashboard> {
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
