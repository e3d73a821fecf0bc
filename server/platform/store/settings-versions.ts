import { createHash } from "node:crypto";
import { lockUsers } from "../../accounts/store/users.ts";
import { readAlertSettings } from "../../alerts/store/alerts.ts";
import { lockClusters } from "../../clusters/store/locks.ts";
import { readPause } from "../../maintenance/store/settings.ts";
import { readRetention } from "../../storage/store/retention.ts";
import { formatVersion } from "../model/settings-version.ts";
import type { Queries } from "./store.ts";

interface Versioned {
  /** Only what a user sets, so that a snapshot or a delivery does not make a save fail. */
  settings: (db: Queries, id: number) => Promise<unknown>;
  /** Encrypted, or salted and hashed, so their digest is of no use for guessing. */
  secrets?: (db: Queries, id: number) => Promise<unknown>;
  /** The lock that all its writers take, where a command or another route can change it too. */
  lock?: (tx: Queries, id: number) => Promise<void>;
}

function columns<Name extends string>(...names: Name[]): Record<Name, true> {
  return Object.fromEntries(names.map((name) => [name, true])) as Record<Name, true>;
}

const SERVER_SETTINGS = columns(
  "name",
  "tags",
  "address",
  "schedule",
  "timingSchedule",
  "timingMaxBytes",
  "databaseFilter",
  "preferredForScans",
  "budget",
  "checksDeadRows",
  "paused",
);

/** Everything that can be edited, by its path in the API. */
const VERSIONED: Record<string, Versioned> = {
  "/api/v1/servers/{id}": {
    settings: (db, id) => db.server.findUnique({ where: { id }, select: SERVER_SETTINGS }),
    secrets: (db, id) =>
      db.server.findUnique({ where: { id }, select: columns("encryptedPassword", "encryptedSslKey") }),
    lock: lockClusters,
  },
  "/api/v1/servers/{id}/maintenance": {
    settings: (db, serverId) =>
      db.maintenanceSettings.findUnique({ where: { serverId }, select: columns("settings") }),
    secrets: async (db, serverId) =>
      (await db.maintenanceSettings.findUnique({ where: { serverId } }))?.encryptedPassword,
    lock: lockClusters,
  },
  "/api/v1/servers/{id}/thresholds": {
    settings: (db, id) =>
      db.server.findUnique({ where: { id } }).cluster({ select: columns("id", "thresholds") }),
    lock: lockClusters,
  },
  "/api/v1/indexes/{id}/thresholds": {
    settings: (db, id) => db.index.findUnique({ where: { id }, select: columns("thresholds") }),
  },
  "/api/v1/findings/{id}": {
    settings: (db, id) =>
      db.finding.findUnique({ where: { id }, select: columns("snoozedUntil", "isDismissed", "note") }),
  },
  "/api/v1/users/{id}": {
    settings: (db, id) =>
      db.user.findUnique({ where: { id }, select: columns("name", "role", "isDisabled") }),
    secrets: (db, userId) =>
      db.account.findMany({ where: { userId, password: { not: null } }, select: columns("password") }),
    lock: lockUsers,
  },
  "/api/v1/alert-channels/{id}": {
    settings: (db, id) =>
      db.alertChannel.findUnique({
        where: { id },
        select: columns("name", "enabled", "routing", "digest", "smtp", "origin"),
      }),
    secrets: (db, id) =>
      db.alertChannel.findUnique({ where: { id }, select: columns("encryptedUrl", "encryptedSecret") }),
  },
  "/api/v1/alert-settings": { settings: readAlertSettings },
  "/api/v1/retention": { settings: readRetention },
  "/api/v1/maintenance-pause": { settings: readPause },
};

export function isVersioned(path: string): boolean {
  return path in VERSIONED;
}

function digest(value: unknown): string {
  const text = JSON.stringify(value ?? null, (_, inner) =>
    typeof inner === "bigint" ? String(inner) : inner,
  );
  return createHash("sha256").update(text).digest("hex").slice(0, 16);
}

export async function readVersion(db: Queries, path: string, id: number): Promise<string> {
  const entry = VERSIONED[path];
  return formatVersion(digest(await entry?.settings(db, id)), digest(await entry?.secrets?.(db, id)));
}

/** Makes other saves of the same settings wait until the transaction ends. */
export async function lockVersion(tx: Queries, path: string, id: number): Promise<void> {
  const lock = VERSIONED[path]?.lock;
  await (lock ? lock(tx, id) : tx.$executeRaw`SELECT pg_advisory_xact_lock(hashtext(${path}), ${id}::int)`);
}
