import { access, constants, readdir, realpath, rm, stat, statfs } from "node:fs/promises";
import { join } from "node:path";
import { formatBytes } from "../platform/format/quantities.ts";
import { findClosedFolder, prepareDataDir } from "../platform/local-postgres/data-folder.ts";
import { errorCode, Problem } from "../platform/model/problem.ts";
import type { CellPlan } from "./model.ts";
import { batchesOf } from "./workloads/all.ts";
import type { Dataset } from "./workloads/workload.ts";

/** For three empty clusters, and so that the lab never takes a disk's last bytes. */
const RESERVE_BYTES = 512 * 1024 * 1024;

export interface Workspace {
  folder: string;
  neededBytes: number;
  freeBytes: number | null;
  refusal: Problem | null;
}

function neededFor(datasets: Dataset[]): number {
  return Math.ceil(Math.max(0, ...datasets.map(({ diskBytes }) => diskBytes)) + RESERVE_BYTES);
}

async function freeIn(folder: string): Promise<number> {
  const { bavail, bsize } = await statfs(folder);
  return bavail * bsize;
}

function lackOfRoom(folder: string, neededBytes: number, freeBytes: number): Problem | null {
  if (freeBytes >= neededBytes) return null;
  const message = `The lab needs ${formatBytes(neededBytes)} in ${folder}, and ${formatBytes(freeBytes)} is free.`;
  return new Problem("conflict", message, {
    fix: "Free some space, pick another folder, or ask for fewer rows.",
  });
}

function unusable(folder: string, why: string): Problem {
  const message = `The lab cannot work in ${folder}: ${why}.`;
  return new Problem("invalid", message, {
    fix: "Pick a folder that exists on the disk to measure, and that Leafwatch can write to.",
    fields: { folder: message },
  });
}

async function refuseUnusable(folder: string): Promise<Problem | null> {
  try {
    if (!(await stat(folder)).isDirectory()) return unusable(folder, "it is a file");
    await access(folder, constants.W_OK | constants.X_OK);
  } catch (error) {
    return unusable(folder, errorCode(error) === "ENOENT" ? "it does not exist" : "it cannot be written to");
  }
  const closed = await findClosedFolder(await realpath(folder));
  return closed === null
    ? null
    : unusable(folder, `PostgreSQL runs as an unprivileged user, who cannot enter ${closed}`);
}

/** A folder that the user picked must exist, and keeps its mode. */
export async function inspectWorkspace(
  picked: string | null,
  own: string,
  plans: CellPlan[],
): Promise<Workspace> {
  if (picked === null) await prepareDataDir(own);
  const folder = picked ?? own;
  const neededBytes = neededFor(batchesOf(plans).map(({ dataset }) => dataset));
  const refusal = await refuseUnusable(folder);
  if (refusal) return { folder, neededBytes, freeBytes: null, refusal };
  const freeBytes = await freeIn(folder);
  return { folder, neededBytes, freeBytes, refusal: lackOfRoom(folder, neededBytes, freeBytes) };
}

/** Others may have filled the disk since the run began. */
export async function confirmRoom(folder: string, dataset: Dataset): Promise<void> {
  const refusal = lackOfRoom(folder, Math.ceil(dataset.diskBytes + RESERVE_BYTES / 2), await freeIn(folder));
  if (refusal) throw refusal;
}

/** A scratch cluster outlives its process only if the machine itself went down. */
export async function emptyWorkspace(own: string): Promise<void> {
  for (const entry of await readdir(own)) {
    if (entry.startsWith("leafwatch-scratch-")) await rm(join(own, entry), { recursive: true, force: true });
  }
}
