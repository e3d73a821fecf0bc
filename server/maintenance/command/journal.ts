import { mkdir, open, readdir, readFile, rename, rm } from "node:fs/promises";
import { hostname, userInfo } from "node:os";
import { join } from "node:path";
import { z } from "zod";
import type { AuditedAction } from "../../audit/model.ts";
import { INDEX_OPERATION_KINDS, type IndexOperationKind } from "../../findings/model.ts";
import { prepareDataDir } from "../../platform/local-postgres/data-folder.ts";
import { pidNamespace, startMarkOf } from "../../platform/local-postgres/processes.ts";
import { groupBy } from "../../platform/model/grouping.ts";
import { errorCode } from "../../platform/model/problem.ts";
import { note, printable } from "../../platform/terminal/terminal.ts";
import type { StepTiming } from "../builds/duration.ts";
import { type Backend, type Intent, intentInput } from "../model/server-state.ts";

/** Operations of each kind and access method. */
const LEARNED_FROM = 20;

const timingsLine = z.object({
  server: z.string(),
  timings: z.array(
    z.object({
      kind: z.enum(INDEX_OPERATION_KINDS),
      accessMethod: z.string(),
      database: z.string(),
      quotedName: z.string(),
      workBytes: z.number().positive(),
      workMs: z.number().min(0),
      isFinished: z.boolean(),
    }),
  ),
});

const intentFile = z.object({
  server: z.string(),
  owner: z.object({
    host: z.string(),
    namespace: z.string().optional(),
    pid: z.int().positive(),
    startMark: z.string(),
  }),
  intent: intentInput,
});

export interface JournalEntry extends AuditedAction {
  database: string | null;
  kind?: IndexOperationKind;
  timings?: StepTiming[];
}

export interface OpenIntent {
  id: string;
  intent: Intent;
}

function parse<Schema extends z.ZodType>(schema: Schema, text: string): z.output<Schema> | undefined {
  try {
    return schema.safeParse(JSON.parse(text.trim())).data;
  } catch {
    return undefined;
  }
}

function orIfMissing<Value>(reading: Promise<Value>, fallback: Value): Promise<Value> {
  return reading.catch((error: unknown) => {
    if (errorCode(error) === "ENOENT") return fallback;
    throw error;
  });
}

async function writeDurably(path: string, flags: "a" | "w", text: string): Promise<void> {
  const file = await open(path, flags, 0o600);
  try {
    await file.writeFile(text);
    await file.sync();
  } finally {
    await file.close();
  }
}

/** A container may run as a user who has no name. */
function actorName(): string {
  try {
    return userInfo().username;
  } catch {
    return `uid ${process.getuid?.()}`;
  }
}

/** What stands in for the store when a command has a connection of its own: an audit log, and open intents. */
export class Journal {
  readonly auditPath: string;
  readonly intentsDir: string;
  readonly #dataDir: string;
  /** HOST:PORT. Copies of a cluster share its system identifier and OIDs, so an intent is bound to its address. */
  readonly #server: string;

  constructor(dataDir: string, server: string) {
    this.#dataDir = dataDir;
    this.#server = server;
    this.auditPath = join(dataDir, "operations", "audit.jsonl");
    this.intentsDir = join(dataDir, "operations", "intents");
  }

  async prepare(): Promise<void> {
    await prepareDataDir(this.#dataDir);
    await mkdir(this.intentsDir, { recursive: true, mode: 0o700 });
  }

  audit(entry: JournalEntry): Promise<void> {
    const line = { at: new Date().toISOString(), actor: actorName(), server: this.#server, ...entry };
    return writeDurably(this.auditPath, "a", `${JSON.stringify(line)}\n`);
  }

  /** Newest first. */
  async readTimings(): Promise<StepTiming[]> {
    const lines = (await orIfMissing(readFile(this.auditPath, "utf8"), "")).split("\n").reverse();
    const operations = lines
      .flatMap((line) => parse(timingsLine, line) ?? [])
      .filter(({ server }) => server === this.#server);
    const groups = groupBy(operations, ({ timings: [first] }) => `${first?.kind} ${first?.accessMethod}`);
    return [...groups.values()].flatMap((group) =>
      group.slice(0, LEARNED_FROM).flatMap(({ timings }) => timings),
    );
  }

  /** Saving makes this process its owner. */
  async saveIntent(id: string, intent: Intent | null): Promise<void> {
    const path = join(this.intentsDir, `${id}.json`);
    if (!intent) return rm(path, { force: true });
    const startMark = (await startMarkOf(process.pid)) ?? "";
    const owner = { host: hostname(), namespace: await pidNamespace(), pid: process.pid, startMark };
    await writeDurably(`${path}.new`, "w", JSON.stringify({ server: this.#server, owner, intent }));
    await rename(`${path}.new`, path);
    const folder = await open(this.intentsDir);
    await folder.sync().finally(() => folder.close());
  }

  /** This server's intents whose process has ended. For a process on another machine or container, that goes by its backend. */
  async findAbandoned(isAlive: (backend: Backend) => Promise<boolean>): Promise<OpenIntent[]> {
    const found: OpenIntent[] = [];
    for (const name of await orIfMissing(readdir(this.intentsDir), [])) {
      if (!name.endsWith(".json")) continue;
      const path = join(this.intentsDir, name);
      const text = await orIfMissing(readFile(path, "utf8"), null);
      const file = text === null ? null : parse(intentFile, text);
      if (file === undefined)
        note(`${path} is damaged, and was ignored. Look for an invalid index, and then delete the file.`);
      if (!file) continue;
      const { server, owner, intent } = file;
      const isLocal = owner.host === hostname() && owner.namespace === (await pidNamespace());
      if (isLocal && (await startMarkOf(owner.pid)) === owner.startMark) continue;
      if (server !== this.#server)
        note(
          printable(
            `The clean-up of ${intent.quotedName} on ${server} is still pending. To finish it, connect to that address.`,
          ),
        );
      else if (isLocal || !(await isAlive(intent.backend)))
        found.push({ id: name.slice(0, -".json".length), intent });
      else note(printable(`A command on ${owner.host} is still working on ${intent.quotedName}.`));
    }
    return found;
  }
}
