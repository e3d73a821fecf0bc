import { csvColumns, csvTable } from "../../platform/format/csv.ts";
import type { Hours } from "../../platform/model/schedule.ts";
import { ownNode, type Server } from "../model/server.ts";
import { flatSettings, hostParameters } from "../server-settings.ts";
import { writeHours, writePatterns, writeSchedule } from "./values.ts";

const COLUMNS = csvColumns(`name host port database user sslMode sslHostName channelBinding targetSessionAttrs
  schedule paused include exclude maxPagesPerRun maxMbPerSecond timeLimitSeconds allowedHours
  maxAgeHours fullScanHours fullScanOnStandby timingSchedule timingMaxBytes preferredForScans checksDeadRows
  id role cluster source lastRun lastRunAt tags connectTimeoutSeconds recallSchedule integritySchedule
  readsStatements viewersSeeQueryText advisorSchedule advisorMaxBytes`);

function toRecord(server: Server): Record<string, unknown> {
  const { id, name, cluster, report, lastRun, schedule, timingSchedule, databases, budget } = server;
  const hours = (value: Hours | null): string | null => value && writeHours(value);
  const settings = {
    ...flatSettings(server),
    // Without the space, a list of two ports could pass for one number.
    port: hostParameters(server.connection).port.replaceAll(",", ", "),
    schedule: writeSchedule(schedule),
    timingSchedule: timingSchedule && writeSchedule(timingSchedule),
    recallSchedule: server.recallSchedule && writeSchedule(server.recallSchedule),
    integritySchedule: server.integritySchedule && writeSchedule(server.integritySchedule),
    advisorSchedule: server.advisorSchedule && writeSchedule(server.advisorSchedule),
    tags: writePatterns(server.tags),
    include: writePatterns(databases.include),
    exclude: writePatterns(databases.exclude),
    allowedHours: hours(budget.allowedHours),
    fullScanHours: hours(budget.fullScanHours),
  };
  return {
    // An empty cell would keep whatever value the importing store has.
    ...Object.fromEntries(Object.entries(settings).map(([field, value]) => [field, value ?? "none"])),
    ...{ name, id, cluster: cluster.id, source: report?.source },
    role: ownNode(server)?.role,
    lastRun: lastRun?.status,
    lastRunAt: lastRun?.finishedAt,
  };
}

/** Importing this again changes nothing. It holds no secret and no certificate. */
export function writeFleetCsv(servers: Server[]): string {
  return csvTable(COLUMNS, servers.map(toRecord));
}
