import { IO_METHODS, type IoMethod, type LabPreset } from "./model/request.ts";

const M = 1_000_000;

export interface Preset {
  rounds: number;
  /** Of the B-trees and the hash index. */
  indexRows: number[];
  /** Of sequential scans, ANALYZE, pg_prewarm and the decayed index. */
  tableRows: number;
  templateRows: number;
  queueRows: number;
  /** Whole indexes are scanned with every method. These are for the other workloads. */
  ioMethods: readonly IoMethod[];
  ioCombineLimitsKb: number[];
}

const TO_256_KB = [16, 32, 64, 128, 256];

export const PRESETS: Record<LabPreset, Preset> = {
  quick: {
    rounds: 6,
    indexRows: [M],
    tableRows: M,
    templateRows: M / 2,
    queueRows: M,
    ioMethods: ["worker"],
    ioCombineLimitsKb: TO_256_KB,
  },
  standard: {
    rounds: 8,
    indexRows: [M, 10 * M],
    tableRows: 10 * M,
    templateRows: 5 * M,
    queueRows: 3 * M,
    ioMethods: ["worker"],
    ioCombineLimitsKb: TO_256_KB,
  },
  full: {
    rounds: 16,
    indexRows: [M, 10 * M, 50 * M],
    tableRows: 10 * M,
    templateRows: 50 * M,
    queueRows: 3 * M,
    ioMethods: IO_METHODS,
    ioCombineLimitsKb: [...TO_256_KB, 512, 1024],
  },
};

export const RANGE_TABLE_ROWS = M;
export const RANGE_ENTRIES = [10, 5000];
