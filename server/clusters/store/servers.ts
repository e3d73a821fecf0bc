import type { Address, Connection } from "../../platform/connections/model.ts";
import { Problem } from "../../platform/model/problem.ts";
import { nextTick, tickAfterNewHours } from "../../platform/model/schedule.ts";
import { fromJson, isUniqueViolation, toJson, toNullableJson } from "../../platform/store/columns.ts";
import type { Prisma } from "../../platform/store/generated/client.ts";
import type { Vault } from "../../platform/store/key/vault.ts";
import { columns, type Versioned } from "../../platform/store/settings-versions.ts";
import type { Queries } from "../../platform/store/store.ts";
import {
  type Budget,
  budgetInput,
  type ConnectionReport,
  type DatabaseFilter,
  type NewServer,
  type ServerChange,
} from "../model.ts";
import { lockClusters } from "./locks.ts";
import { readSchedule, type Ticks } from "./schedules.ts";

export function serverNotFound(serverId: number): Problem {
  return new Problem("not-found", `There is no server ${serverId}.`, { fix: "It may have been removed." });
}

function explainNameClash(name: string | undefined): (error: unknown) => never {
  return (error) => {
    if (!isUniqueViolation(error)) throw error;
    const message = `A server named "${name}" exists already.`;
    throw new Problem("conflict", message, { fix: "Choose another name.", fields: { name: message } });
  };
}

function encrypted(vault: Vault, password: string | null | undefined): string | null {
  return password ? vault.encrypt(password) : null;
}

export async function insertServer(
  db: Queries,
  vault: Vault,
  server: NewServer,
  isDemo = false,
): Promise<number> {
  const { password, sslKey, ...address } = server.connection;
  const now = new Date();
  const { id } = await db.server
    .create({
      data: {
        cluster: { create: {} },
        name: server.name,
        tags: server.tags,
        address: toJson(address),
        encryptedPassword: encrypted(vault, password),
        encryptedSslKey: encrypted(vault, sslKey),
        databaseFilter: toJson(server.databases),
        preferredForScans: server.preferredForScans,
        isScanned: true,
        schedule: toJson(server.schedule),
        nextSnapshotAt: nextTick(server.schedule, now),
        timingSchedule: toNullableJson(server.timingSchedule),
        nextTimingAt: server.timingSchedule && nextTick(server.timingSchedule, now),
        timingMaxBytes: server.timingMaxBytes,
        recallSchedule: toNullableJson(server.recallSchedule),
        integritySchedule: toNullableJson(server.integritySchedule),
        nextRecallAt: server.recallSchedule && nextTick(server.recallSchedule, now),
        nextIntegrityAt: server.integritySchedule && nextTick(server.integritySchedule, now),
        readsStatements: server.readsStatements,
        viewersSeeQueryText: server.viewersSeeQueryText,
        advisorSchedule: toNullableJson(server.advisorSchedule),
        advisorMaxBytes: server.advisorMaxBytes,
        nextAdvisorAt: server.advisorSchedule && nextTick(server.advisorSchedule, now),
        budget: toJson(server.budget),
        checksDeadRows: server.checksDeadRows,
        paused: server.paused,
        isDemo,
        createdAt: now,
      },
    })
    .catch(explainNameClash(server.name));
  return id;
}

/** The next ticks, once the server has this budget's allowed hours. */
async function ticksUnder(db: Queries, serverId: number, budget: Budget, now: Date): Promise<Partial<Ticks>> {
  const old = await readSchedule(db, serverId);
  if (!old) return {};
  const hours = { before: old.allowedHours, after: budget.allowedHours };
  return {
    nextSnapshotAt: tickAfterNewHours(old.nextSnapshotAt, old.schedule, hours, now),
    nextTimingAt: tickAfterNewHours(old.nextTimingAt, old.timingSchedule, hours, now),
    nextRecallAt: tickAfterNewHours(old.nextRecallAt, old.recallSchedule, hours, now),
    nextIntegrityAt: tickAfterNewHours(old.nextIntegrityAt, old.integritySchedule, hours, now),
    nextAdvisorAt: tickAfterNewHours(old.nextAdvisorAt, old.advisorSchedule, hours, now),
  };
}

export async function updateServer(
  db: Queries,
  vault: Vault,
  serverId: number,
  change: ServerChange,
): Promise<void> {
  const { name, connection, schedule, timingSchedule, timingMaxBytes, budget, checksDeadRows, paused } =
    change;
  const { tags, databases, preferredForScans, recallSchedule, integritySchedule } = change;
  const { readsStatements, viewersSeeQueryText, advisorSchedule } = change;
  const now = new Date();
  const data: Prisma.ServerUpdateManyMutationInput = {
    name,
    tags,
    timingMaxBytes,
    checksDeadRows,
    paused,
    preferredForScans,
    readsStatements,
    viewersSeeQueryText,
    advisorMaxBytes: change.advisorMaxBytes,
  };
  if (schedule || budget || paused === false) data.expectedSince = now;
  if (databases) data.databaseFilter = toJson(databases);
  if (budget) Object.assign(data, { budget: toJson(budget) }, await ticksUnder(db, serverId, budget, now));
  if (connection) {
    const { password, sslKey, ...address } = connection;
    data.address = toJson(address);
    data.report = toNullableJson(null);
    if (password !== undefined) data.encryptedPassword = encrypted(vault, password);
    if (sslKey !== undefined) data.encryptedSslKey = encrypted(vault, sslKey);
  }
  if (schedule) {
    data.schedule = toJson(schedule);
    data.nextSnapshotAt = nextTick(schedule, now);
  }
  if (timingSchedule !== undefined) {
    data.timingSchedule = toNullableJson(timingSchedule);
    data.nextTimingAt = timingSchedule && nextTick(timingSchedule, now);
  }
  if (recallSchedule !== undefined) {
    data.recallSchedule = toNullableJson(recallSchedule);
    data.nextRecallAt = recallSchedule && nextTick(recallSchedule, now);
  }
  if (integritySchedule !== undefined) {
    data.integritySchedule = toNullableJson(integritySchedule);
    data.nextIntegrityAt = integritySchedule && nextTick(integritySchedule, now);
  }
  if (advisorSchedule !== undefined) {
    data.advisorSchedule = toNullableJson(advisorSchedule);
    data.nextAdvisorAt = advisorSchedule && nextTick(advisorSchedule, now);
  }
  if (preferredForScans) {
    const fellows = { id: { not: serverId }, cluster: { servers: { some: { id: serverId } } } };
    await db.server.updateMany({ where: fellows, data: { preferredForScans: false } });
  }
  await db.server.updateMany({ where: { id: serverId }, data }).catch(explainNameClash(name));
}

/** The cluster goes with its last server, and the history with the cluster. */
export async function deleteServer(db: Queries, serverId: number): Promise<void> {
  await db.server.deleteMany({ where: { id: serverId } });
  await db.cluster.deleteMany({ where: { servers: { none: {} } } });
}

export async function saveReport(db: Queries, serverId: number, report: ConnectionReport): Promise<void> {
  await db.server.updateMany({ where: { id: serverId }, data: { report: toJson(report) } });
}

/** What a worker needs of a server. This is the only place where a password is decrypted. */
export interface Target {
  connection: Connection;
  databases: DatabaseFilter;
  timingMaxBytes: number;
  budget: Budget;
  checksDeadRows: boolean;
  readsStatements: boolean;
  advisorMaxBytes: number | null;
}

export async function loadTarget(db: Queries, vault: Vault, serverId: number): Promise<Target> {
  const row = await db.server.findUnique({ where: { id: serverId } });
  if (!row) throw serverNotFound(serverId);
  const password = row.encryptedPassword && vault.decrypt(row.encryptedPassword);
  return {
    databases: fromJson(row.databaseFilter),
    connection: {
      ...fromJson<Address>(row.address),
      password,
      sslKey: row.encryptedSslKey && vault.decrypt(row.encryptedSslKey),
    },
    timingMaxBytes: Number(row.timingMaxBytes),
    budget: budgetInput.parse(row.budget),
    checksDeadRows: row.checksDeadRows,
    readsStatements: row.readsStatements,
    advisorMaxBytes: row.advisorMaxBytes === null ? null : Number(row.advisorMaxBytes),
  };
}

export function findDemoServer(db: Queries): Promise<{ id: number; paused: boolean } | null> {
  return db.server.findFirst({ where: { isDemo: true }, select: { id: true, paused: true } });
}

export async function serverNames(db: Queries): Promise<string[]> {
  return (await db.server.findMany({ select: { name: true } })).map(({ name }) => name);
}

const SERVER_SETTINGS = columns(
  "name",
  "tags",
  "address",
  "schedule",
  "timingSchedule",
  "timingMaxBytes",
  "recallSchedule",
  "integritySchedule",
  "readsStatements",
  "viewersSeeQueryText",
  "advisorSchedule",
  "advisorMaxBytes",
  "databaseFilter",
  "preferredForScans",
  "budget",
  "checksDeadRows",
  "paused",
);

export const SERVER_VERSION: Versioned = {
  settings: (db, id) => db.server.findUnique({ where: { id }, select: SERVER_SETTINGS }),
  secrets: (db, id) =>
    db.server.findUnique({ where: { id }, select: columns("encryptedPassword", "encryptedSslKey") }),
  lock: lockClusters,
};

/** Also the check that the server exists. */
export async function clusterIdOf(db: Queries, serverId: number): Promise<number> {
  const row = await db.server.findUnique({ where: { id: serverId }, select: { clusterId: true } });
  if (!row) throw serverNotFound(serverId);
  return row.clusterId;
}
