import { type Budget, DEFAULT_BUDGET, type NewServer, newServerInput } from "../clusters/model.ts";
import type { Address, ConnectionInput } from "../platform/connections/model.ts";
import { Problem } from "../platform/model/problem.ts";
import type { Settings } from "./model/import.ts";
import type { Server } from "./model/server.ts";

// A server's settings as one flat list, which is how files and flags give them.

type Stored = Omit<NewServer, "name" | "connection">;

function withZone<Value extends object>(
  given: Value | null | undefined,
  stored: Value | null | undefined,
  fallback: string | undefined,
): object | null | undefined {
  const value = given === undefined ? stored : given;
  if (!value || "seconds" in value) return value;
  const zoneOf = (one: unknown): string | undefined => (one as { timeZone?: string } | null)?.timeZone;
  return { ...value, timeZone: zoneOf(given) ?? fallback ?? zoneOf(stored) ?? "UTC" };
}

/** Lays the settings over a stored server, or over the defaults. A `Problem` has a message for each bad setting. */
export function applySettings(
  { name, address, settings }: { name: string; address: Partial<Address>; settings: Settings },
  stored: Stored | undefined,
): NewServer {
  const over = (base: object | undefined, keys: (keyof Settings)[]): object =>
    Object.fromEntries(
      keys
        .map((key) => [key, key in settings ? settings[key] : (base as Settings | undefined)?.[key]])
        .filter(([, value]) => value !== undefined),
    );
  const { schedule, timingSchedule, recallSchedule, integritySchedule, advisorSchedule } = settings;
  const { allowedHours, fullScanHours, timeZone } = settings;
  const result = newServerInput.safeParse({
    name,
    connection: {
      ...address,
      ...over(address, ["password", "sslHostName", "sslRootCertificate", "sslCertificate", "sslKey"]),
    },
    ...over(stored, ["tags", "timingMaxBytes", "preferredForScans", "checksDeadRows", "paused"]),
    schedule: withZone(schedule, stored?.schedule, timeZone),
    timingSchedule: withZone(timingSchedule, stored?.timingSchedule, timeZone),
    recallSchedule: withZone(recallSchedule, stored?.recallSchedule, timeZone),
    integritySchedule: withZone(integritySchedule, stored?.integritySchedule, timeZone),
    ...over(stored, ["readsStatements", "viewersSeeQueryText", "advisorMaxBytes"]),
    advisorSchedule: withZone(advisorSchedule, stored?.advisorSchedule, timeZone),
    databases: over(stored?.databases, ["include", "exclude"]),
    budget: {
      ...over(stored?.budget, Object.keys(DEFAULT_BUDGET) as (keyof Budget)[]),
      allowedHours: withZone(allowedHours, stored?.budget.allowedHours, timeZone),
      fullScanHours: withZone(fullScanHours, stored?.budget.fullScanHours, timeZone),
    },
  });
  if (result.success) return result.data;
  const fields: Record<string, string> = {};
  for (const { path, message } of result.error.issues) {
    const [first, second] = path.map(String);
    fields[(["connection", "databases", "budget"].includes(first ?? "") ? second : first) ?? ""] ??= message;
  }
  throw new Problem("invalid", Object.values(fields).join(" "), { fields });
}

/** libpq's lists: one port stands for all the hosts. */
export function hostParameters({ host, port, otherHosts }: Address): { host: string; port: string } {
  const endpoints = [{ host, port }, ...otherHosts];
  return {
    host: endpoints.map((one) => one.host).join(","),
    port: otherHosts.every((one) => one.port === port)
      ? String(port)
      : endpoints.map((one) => one.port).join(","),
  };
}

/** Without the secrets. */
export function flatSettings(server: NewServer | Server): Record<string, unknown> {
  const { schedule, timingSchedule, timingMaxBytes, preferredForScans, checksDeadRows, paused } = server;
  const { otherHosts: _, ...address } = withoutSecrets(server.connection);
  return {
    ...{ ...address, ...hostParameters(server.connection) },
    ...{ schedule, paused, ...server.databases, ...server.budget },
    ...{ timingSchedule, timingMaxBytes, preferredForScans, checksDeadRows },
    tags: server.tags ?? [],
    recallSchedule: server.recallSchedule,
    integritySchedule: server.integritySchedule,
    readsStatements: server.readsStatements,
    viewersSeeQueryText: server.viewersSeeQueryText,
    advisorSchedule: server.advisorSchedule,
    advisorMaxBytes: server.advisorMaxBytes,
  };
}

export function withoutSecrets(connection: ConnectionInput & Partial<Server["connection"]>): Address {
  const { password, sslKey, hasPassword, hasSslKey, ...address } = connection;
  return address;
}
