import { isDeepStrictEqual } from "node:util";
import { lockClusters } from "../../clusters/store/locks.ts";
import { serverNotFound } from "../../clusters/store/servers.ts";
import type { Address } from "../../platform/connections/model.ts";
import { Problem } from "../../platform/model/problem.ts";
import { fromJson, toJson, toNullableJson } from "../../platform/store/columns.ts";
import type { Vault } from "../../platform/store/key/vault.ts";
import { columns, type Versioned } from "../../platform/store/settings-versions.ts";
import type { Queries } from "../../platform/store/store.ts";
import {
  type Maintenance,
  type MaintenanceInput,
  type MaintenancePause,
  maintenanceInput,
} from "../model/settings.ts";

const PAUSE = "maintenance-pause";

function destinationOf({ host, port, otherHosts }: Address, login: MaintenanceInput["login"]): object | null {
  if (!login) return null;
  return {
    user: login.user,
    host: login.host ?? host,
    port: login.port ?? port,
    otherHosts: login.host ? [] : otherHosts,
  };
}

interface Stored {
  settings: MaintenanceInput;
  address: Address;
  /** Null also if the server's address has changed since it was typed. */
  encryptedPassword: string | null;
}

async function readStored(db: Queries, serverId: number): Promise<Stored> {
  const row = await db.server.findUnique({
    where: { id: serverId },
    select: { address: true, maintenance: true },
  });
  if (!row) throw serverNotFound(serverId);
  const settings = maintenanceInput.parse(row.maintenance?.settings ?? {});
  const address = fromJson<Address>(row.address);
  const isForHere = isDeepStrictEqual(row.maintenance?.destination, destinationOf(address, settings.login));
  return { settings, address, encryptedPassword: (isForHere && row.maintenance?.encryptedPassword) || null };
}

export async function readMaintenance(db: Queries, serverId: number): Promise<Maintenance> {
  const { settings, encryptedPassword } = await readStored(db, serverId);
  return {
    ...settings,
    login: settings.login && { ...settings.login, hasPassword: encryptedPassword !== null },
  };
}

export async function loadMaintenancePassword(
  db: Queries,
  vault: Vault,
  serverId: number,
): Promise<string | null> {
  const { encryptedPassword } = await readStored(db, serverId);
  return encryptedPassword && vault.decrypt(encryptedPassword);
}

export async function saveMaintenance(
  tx: Queries,
  vault: Vault,
  serverId: number,
  wanted: MaintenanceInput,
): Promise<void> {
  const stored = await readStored(tx, serverId);
  const destination = destinationOf(stored.address, wanted.login);
  const password = wanted.login ? wanted.login.password : null;
  const hasMoved = !isDeepStrictEqual(destination, destinationOf(stored.address, stored.settings.login));
  if (password === undefined && stored.encryptedPassword && hasMoved) {
    const [message, fix] = [
      "The stored password is not sent to another host, port or role.",
      "Type it again.",
    ];
    throw new Problem("invalid", message, { fix, fields: { "login.password": `${message} ${fix}` } });
  }
  const data = {
    settings: toJson({ ...wanted, login: wanted.login && { ...wanted.login, password: undefined } }),
    encryptedPassword:
      password === undefined ? stored.encryptedPassword : password ? vault.encrypt(password) : null,
    destination: toNullableJson(destination),
  };
  await tx.maintenanceSettings.upsert({ where: { serverId }, create: { serverId, ...data }, update: data });
}

export async function readPause(db: Queries): Promise<MaintenancePause> {
  const row = await db.switch.findUnique({ where: { name: PAUSE } });
  return fromJson(row?.value ?? { paused: false, actor: null, at: null });
}

export async function savePause(tx: Queries, pause: MaintenancePause): Promise<void> {
  const value = toJson(pause);
  await tx.switch.upsert({ where: { name: PAUSE }, create: { name: PAUSE, value }, update: { value } });
}

export const MAINTENANCE_VERSION: Versioned = {
  settings: (db, serverId) =>
    db.maintenanceSettings.findUnique({ where: { serverId }, select: columns("settings") }),
  secrets: async (db, serverId) =>
    (await db.maintenanceSettings.findUnique({ where: { serverId } }))?.encryptedPassword,
  lock: lockClusters,
};
