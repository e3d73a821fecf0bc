import { isDeepStrictEqual } from "node:util";
import type { NewServer } from "../clusters/model.ts";
import { lockClusters, lockImports } from "../clusters/store/locks.ts";
import { loadTarget } from "../clusters/store/servers.ts";
import { connectionFields } from "../platform/connections/libpq/connection-fields.ts";
import type { Address } from "../platform/connections/model.ts";
import type { Services } from "../platform/feature.ts";
import { LOCAL_ADMIN } from "../platform/model/access.ts";
import { describeError, isProblem, Problem } from "../platform/model/problem.ts";
import type { Vault } from "../platform/store/key/vault.ts";
import type { Queries } from "../platform/store/store.ts";
import {
  type FleetEntry,
  type FleetFile,
  type ImportedServer,
  nameKey,
  type Remark,
} from "./model/import.ts";
import type { Server } from "./model/server.ts";
import { applySettings, flatSettings, hostParameters, withoutSecrets } from "./server-settings.ts";
import { refuseToForwardSecrets, writeChange, writeNewServer } from "./server-writes.ts";
import { allServers } from "./store/servers.ts";

const SECRETS = ["password", "sslKey"] as const;
const MAX_FAULTS_SHOWN = 50;

interface Step {
  line: number;
  wanted: NewServer;
  stored: Server | undefined;
  changedFields: string[];
}

function addressOf({ parameters }: FleetEntry, stored: Server | undefined): Partial<Address> {
  if (!stored) {
    const fields = connectionFields(new Map(Object.entries(parameters)));
    return { host: "", user: "", database: fields.user ?? "postgres", ...fields };
  }
  const address = withoutSecrets(stored.connection);
  const { host, port } = hostParameters(address);
  const given = { ...(!parameters.hostaddr && { host }), port, ...parameters };
  const fields = connectionFields(new Map(Object.entries(given)));
  // The name in a certificate belongs to the host that it was given with.
  const sslHostName = fields.host === address.host ? address.sslHostName : null;
  return { ...address, otherHosts: [], sslHostName, ...fields };
}

async function changedSecrets(tx: Queries, vault: Vault, id: number, wanted: NewServer): Promise<string[]> {
  const given = SECRETS.filter((field) => wanted.connection[field] !== undefined);
  if (given.length === 0) return [];
  // What another key encrypted cannot be compared, and the file's secrets mend that.
  const target = await loadTarget(tx, vault, id).catch((error: unknown) => {
    if (!isProblem(error)) throw error;
  });
  return given.filter((field) => wanted.connection[field] !== target?.connection[field]);
}

async function planStep(
  tx: Queries,
  vault: Vault,
  entry: FleetEntry,
  stored: Server | undefined,
): Promise<Step> {
  const name = stored?.name ?? entry.name;
  const wanted = applySettings({ ...entry, name, address: addressOf(entry, stored) }, stored);
  const step = { line: entry.line, wanted, stored };
  if (!stored) return { ...step, changedFields: [] };
  try {
    refuseToForwardSecrets(stored.connection, wanted.connection);
  } catch (error) {
    const fix = "Give it in the file again, or remove it with null in YAML.";
    throw new Problem("invalid", (error as Error).message, { fix });
  }
  const [before, after] = [flatSettings(stored), flatSettings(wanted)];
  const changed = Object.keys(after).filter((field) => !isDeepStrictEqual(before[field], after[field]));
  return { ...step, changedFields: [...changed, ...(await changedSecrets(tx, vault, stored.id, wanted))] };
}

function faultsOf(error: unknown, { line, lines, isComplete }: FleetEntry): Remark[] {
  if (!isProblem(error)) throw error;
  const fields = Object.entries(error.fields);
  if (fields.length === 0) return isComplete ? [{ line, message: describeError(error) }] : [];
  // What seems to be missing from an entry that was read in part may be in the other part.
  return fields
    .filter(([field]) => isComplete || field in lines)
    .map(([field, message]) => ({ line: lines[field] ?? line, message: `${field}: ${message}` }));
}

/** Adding "ORDERS" beside "Orders" would watch one server twice. */
function misspeltNames(entries: FleetEntry[], knownNames: string[]): Remark[] {
  const exact = new Set(knownNames);
  const spellings = new Map(knownNames.map((name) => [name.toLowerCase(), name]));
  return entries.flatMap(({ name, line }) => {
    const known = !exact.has(nameKey(name)) && spellings.get(nameKey(name).toLowerCase());
    const message = `name: "${known}" is registered. Use the same letter case, or another name.`;
    return known ? { line, message } : [];
  });
}

/** Preferring one node takes the preference from the others, so two would swap at every import. */
function rivalPreferences(steps: Step[], entries: FleetEntry[]): Remark[] {
  const names = new Set(
    entries.filter(({ settings }) => settings.preferredForScans).map(({ name }) => nameKey(name)),
  );
  const preferred = steps.filter(({ stored }) => stored && names.has(nameKey(stored.name)));
  return preferred.flatMap(({ line, stored, changedFields }) => {
    const rival = preferred.find(
      (other) => other.stored !== stored && other.stored?.cluster.id === stored?.cluster.id,
    );
    if (!rival || !changedFields.includes("preferredForScans")) return [];
    return {
      line,
      message: `preferredForScans: Line ${rival.line} prefers another node of the same cluster. Choose one.`,
    };
  });
}

function refusal(faults: Remark[]): Problem {
  const sorted = faults.toSorted((a, b) => a.line - b.line);
  const lines = [...new Set(sorted.map(({ line, message }) => `Line ${line}: ${message}`))];
  const hidden = lines.splice(MAX_FAULTS_SHOWN);
  if (hidden.length > 0) lines.push(`And ${hidden.length} more.`);
  return new Problem("invalid", ["Nothing was imported.", ...lines].join("\n  "));
}

async function writeStep(tx: Queries, vault: Vault, { wanted, stored, changedFields }: Step): Promise<void> {
  if (!stored) await writeNewServer(tx, vault, LOCAL_ADMIN, wanted);
  else if (changedFields.length > 0) {
    // A secret that is merely repeated would count as a new connection, and end the server's runs.
    const { connection, ...others } = wanted;
    const reconnects = changedFields.some((field) => field in connection);
    await writeChange(tx, vault, LOCAL_ADMIN, stored, reconnects ? wanted : others);
  }
}

async function planImport(tx: Queries, vault: Vault, file: FleetFile): Promise<Step[]> {
  const known = new Map((await allServers(tx)).map((server) => [nameKey(server.name), server]));
  const faults = [...file.faults, ...misspeltNames(file.entries, [...known.keys()])];
  const steps: Step[] = [];
  for (const entry of file.entries) {
    try {
      steps.push(await planStep(tx, vault, entry, known.get(nameKey(entry.name))));
    } catch (error) {
      faults.push(...faultsOf(error, entry));
    }
  }
  faults.push(...rivalPreferences(steps, file.entries));
  if (faults.length > 0) throw refusal(faults);
  return steps;
}

/** Locks only the servers that will change. The plan is made again under the lock, since they may have been edited. */
async function lockAndPlan(tx: Queries, vault: Vault, file: FleetFile): Promise<Step[]> {
  await lockImports(tx);
  for (const lockedIds = new Set<number>(); ; ) {
    const steps = await planImport(tx, vault, file);
    const ids = steps.flatMap(({ stored, changedFields }) =>
      stored && changedFields.length > 0 ? stored.id : [],
    );
    if (ids.every((id) => lockedIds.has(id))) return steps;
    await lockClusters(tx, ...ids);
    for (const id of ids) lockedIds.add(id);
  }
}

export async function importServers(
  { store, vault }: Services,
  file: FleetFile,
  { dryRun }: { dryRun: boolean },
): Promise<ImportedServer[]> {
  const done = await store.db.$transaction(async (tx) => {
    if (dryRun) return planImport(tx, vault, file);
    const steps = await lockAndPlan(tx, vault, file);
    for (const step of steps) await writeStep(tx, vault, step);
    return steps;
  });
  return done.map(({ wanted, stored, changedFields }) => ({
    name: wanted.name,
    address: withoutSecrets(wanted.connection),
    outcome: !stored ? "added" : changedFields.length > 0 ? "changed" : "unchanged",
    changedFields,
  }));
}
