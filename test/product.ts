import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import type { z } from "zod";
import type { newServerInput } from "../server/clusters/model.ts";
import type { Server } from "../server/fleet/model/server.ts";
import type { Connection } from "../server/platform/connections/model.ts";
import { ROLES } from "../server/platform/model/access.ts";
import type { Page } from "../server/platform/model/paging.ts";
import { isActive, type Run } from "../server/runs/model.ts";

const PROGRAM = fileURLToPath(new URL("../bin/leafwatch.js", import.meta.url));

export function loginOf(name: string): { email: string; password: string } {
  return { email: `${name}@example.com`, password: `the ${name}'s own password` };
}

/** The real `leafwatch serve`, with a store of its own. */
export class Product {
  readonly url: string;
  readonly #env: NodeJS.ProcessEnv;
  #child: ChildProcess | null = null;
  /** Sent with each call, once there are accounts. */
  cookie = "";
  /** What it has written to standard error. */
  log = "";

  constructor(dataDir: string, port: number, settings: NodeJS.ProcessEnv = {}) {
    this.url = `http://127.0.0.1:${port}`;
    // Tests remove every server, so they must never inherit a developer's own store.
    const { LEAFWATCH_DATABASE_URL, LEAFWATCH_HOST, LEAFWATCH_SECRET_KEY, ...inherited } = process.env;
    this.#env = { ...inherited, LEAFWATCH_DATA_DIR: dataDir, LEAFWATCH_PORT: String(port), ...settings };
  }

  /** Does nothing if it is running. */
  async start(): Promise<void> {
    if (this.#child) return;
    const child = spawn(process.execPath, [PROGRAM, "serve"], {
      env: this.#env,
      stdio: ["ignore", "pipe", "pipe"],
    });
    this.#child = child.on("exit", () => {
      this.#child = null;
    });
    child.stderr.on("data", (chunk) => {
      this.log += chunk;
    });
    await new Promise<void>((resolve, reject) => {
      createInterface(child.stdout).on("line", (line) => line.includes(`ready at ${this.url}`) && resolve());
      child.on("close", () => reject(new Error(`Leafwatch ended before it was ready:\n${this.log}`)));
    });
  }

  async stop(signal: NodeJS.Signals = "SIGINT"): Promise<void> {
    if (!this.#child) return;
    this.#child.kill(signal);
    await once(this.#child, "exit");
  }

  async call<Value>(method: string, path: string, body?: unknown): Promise<Value> {
    const response = await fetch(`${this.url}/api/v1${path}`, {
      method,
      headers: { "content-type": "application/json", cookie: this.cookie },
      body: JSON.stringify(body),
    });
    const text = await response.text();
    if (!response.ok) throw new Error(`${method} ${path} answered ${response.status}: ${text}`);
    this.cookie = response.headers.getSetCookie()[0]?.split(";")[0] ?? this.cookie;
    return text ? JSON.parse(text) : (undefined as Value);
  }

  /** Adds ROLE@example.com for each role. Later calls are the admin's. */
  async addTeam(): Promise<void> {
    for (const role of ROLES.toReversed()) {
      await this.call("POST", "/users", { ...loginOf(role), role });
      if (role === "admin") await this.call("POST", "/session", loginOf(role));
    }
  }

  addServer(
    name: string,
    connection: Connection,
    settings: Partial<z.input<typeof newServerInput>> = {},
  ): Promise<Server> {
    return this.call("POST", "/servers", { name, connection, ...settings });
  }

  /** Joins the snapshot that is under way, if one is, and waits for its end. */
  async snapshot(serverId: number): Promise<Run> {
    const { id } = await this.call<Run>("POST", `/servers/${serverId}/snapshots`);
    const read = (): Promise<Run> => this.call("GET", `/runs/${id}`);
    while (isActive(await read())) await sleep(50);
    return read();
  }

  async removeServers(): Promise<void> {
    const { items } = await this.call<Page<Server>>("GET", "/servers");
    for (const { id } of items) await this.call("DELETE", `/servers/${id}`);
  }
}
