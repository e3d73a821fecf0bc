import type { Budget, DatabaseFilter, NewServer } from "../../clusters/model.ts";
import type { Address, Connection } from "../../platform/connections/model.ts";
import type { Hours } from "../../platform/model/schedule.ts";

export const FLEET_FORMATS = ["csv", "yaml", "service"] as const;
export type FleetFormat = (typeof FLEET_FORMATS)[number];

export const MAX_IMPORT_BYTES = 2 * 1024 * 1024;
export const MAX_IMPORT_SERVERS = 1000;

/** Names that look alike are one server's, though a program saved ü as u and a mark, or a space as unbreakable. */
export function nameKey(name: string): string {
  return name.normalize().replace(/\p{Zs}/gu, " ");
}

// As people write them, with or without a time zone.
export type WrittenSchedule =
  { kind: "interval"; seconds: number } | { kind: "cron"; expression: string; timeZone?: string };
export type WrittenHours = Omit<Hours, "timeZone"> & { timeZone?: string };

/** What a file or a command line says of a server. A setting that is absent keeps its value. */
export type Settings = Partial<
  Pick<NewServer, "tags" | "timingMaxBytes" | "preferredForScans" | "checksDeadRows" | "paused"> &
    Pick<NewServer, "readsStatements" | "viewersSeeQueryText" | "advisorMaxBytes"> &
    Pick<Connection, "password" | "sslHostName" | "sslRootCertificate" | "sslCertificate" | "sslKey"> &
    Omit<Budget, "allowedHours" | "fullScanHours"> &
    DatabaseFilter & {
      schedule: WrittenSchedule;
      timingSchedule: WrittenSchedule | null;
      recallSchedule: WrittenSchedule | null;
      integritySchedule: WrittenSchedule | null;
      advisorSchedule: WrittenSchedule | null;
      allowedHours: WrittenHours | null;
      fullScanHours: WrittenHours | null;
      /** For the cron schedules and hours that name none. */
      timeZone: string;
    }
>;

/** Something to say about a line of a file. It never repeats a value, since any may be a misplaced password. */
export interface Remark {
  line: number;
  message: string;
}

export interface FleetEntry {
  line: number;
  name: string;
  /** libpq's keywords, without the password and without paths. */
  parameters: Record<string, string>;
  settings: Settings;
  /** Where each setting was given, for formats that spread a server over several lines. */
  lines: Record<string, number>;
  /** False if a fault kept some of it from being read. */
  isComplete: boolean;
}

export interface FleetFile {
  entries: FleetEntry[];
  /** One is enough for nothing to be imported. */
  faults: Remark[];
  /** What was passed over on purpose. */
  notes: Remark[];
}

export interface ImportedServer {
  name: string;
  address: Address;
  outcome: "added" | "changed" | "unchanged";
  changedFields: string[];
}
