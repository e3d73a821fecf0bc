import type { LabServer, Settings } from "../lab-cluster.ts";
import type { CellPlan, CellResult } from "../model.ts";
import type { RelationFiles } from "../relation-files.ts";
import type { Sides } from "../sides.ts";

/** Data that several cells read. It lies in the schema `lab`, and only one is on disk at a time. */
export interface Dataset {
  /** Shown to the user, and unique. */
  name: string;
  /** The most that it takes with its WAL, over all the servers that hold it. */
  diskBytes: number;
  /** What shared buffers should have room for. */
  residentBytes: number;
  settings?: Settings;
  /** A guess, on an ordinary machine. */
  buildMs: number;
  /** Gives the relations that cells read, written out. */
  build(server: LabServer): Promise<RelationFiles[]>;
}

/** A server that holds the cell's dataset, with the cell's settings. */
export interface Prepared {
  server: LabServer;
  relations: RelationFiles[];
}

export interface Trial {
  plan: CellPlan;
  /** The candidate's, unless another major is named. */
  prepare(major?: number): Promise<Prepared>;
  time(sides: Sides): Promise<CellResult>;
}

export interface Workload {
  datasetOf(plan: CellPlan): Dataset;
  /** A guess at one round, with the setting up of caches. */
  roundMs(plan: CellPlan): number;
  measure(trial: Trial): Promise<CellResult>;
}

/** For a dataset that has one relation to read, or whose first is the main one. */
export async function prepareMain(
  trial: Trial,
  major?: number,
): Promise<{ server: LabServer; files: RelationFiles }> {
  const { server, relations } = await trial.prepare(major);
  return { server, files: relations[0] as RelationFiles };
}
