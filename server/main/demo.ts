import { setTimeout as sleep } from "node:timers/promises";
import { demo } from "../demo/feature.ts";
import type { DemoStatus } from "../demo/model.ts";
import { readAccessSettings, urlOf } from "../platform/http/access-settings.ts";
import { type ApiOf, apiOf } from "../platform/http/endpoint.ts";
import { LOCAL_ADMIN } from "../platform/model/access.ts";
import { errorCode, isProblem, Problem } from "../platform/model/problem.ts";
import { note, print } from "../platform/terminal/terminal.ts";
import { serve } from "./serve.ts";

const POLL_MS = 250;

type DemoApi = ApiOf<typeof demo.endpoints>;

function demoApiAt(url: string): DemoApi {
  async function ask(method: "GET" | "POST"): Promise<DemoStatus> {
    const response = await fetch(`${url}/api/v1/demo`, { method, signal: AbortSignal.timeout(10_000) });
    const answer = (await response.json()) as DemoStatus & { error?: { code?: string } };
    if (answer.error?.code === "unauthenticated") {
      throw new Problem("conflict", `Leafwatch is running at ${url} already, and has accounts.`, {
        fix: "Stop it first, or start the demo there as an admin.",
      });
    }
    if (!response.ok || typeof answer.state !== "string")
      throw new Error(`${url} did not answer as Leafwatch does.`);
    return answer;
  }
  return { getDemo: () => ask("GET"), startDemo: () => ask("POST") };
}

/** Does what the button on the first screen does. */
async function startDemo(api: DemoApi, url: string, interrupt?: AbortSignal): Promise<void> {
  let status = await api.startDemo();
  let said: string | null = null;
  while (status.state === "starting" && !interrupt?.aborted) {
    if (status.message && status.message !== said) note(status.message);
    said = status.message;
    await sleep(POLL_MS);
    status = await api.getDemo();
  }
  if (status.state === "failed")
    throw new Problem("unavailable", `The demo did not start. ${status.message}`);
  if (status.state === "running") print(`The demo is at ${url}/servers/${status.serverId}`);
}

/** Serves with the demo running, or starts the demo in the Leafwatch that has the port already. */
export async function serveDemo(): Promise<void> {
  try {
    await serve((url, services, interrupt) =>
      startDemo(apiOf(demo.endpoints, { ...services, actor: LOCAL_ADMIN }), url, interrupt),
    );
  } catch (error) {
    if (!isProblem(error) || errorCode(error.cause) !== "EADDRINUSE") throw error;
    const url = urlOf(readAccessSettings(process.env));
    const api = demoApiAt(url);
    await api.getDemo().catch((refusal: unknown) => Promise.reject(isProblem(refusal) ? refusal : error));
    await startDemo(api, url);
  }
}
