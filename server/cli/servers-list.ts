import { formatServerSource } from "../catalog/format/labels.ts";
import type { Server } from "../clusters/model/settings.ts";
import { writeFleetCsv } from "../fleet/file/write.ts";
import { formatLogin } from "../platform/connections/format.ts";
import { UNKNOWN } from "../platform/format/quantities.ts";
import { formatSchedule } from "../platform/format/schedules.ts";
import { formatAge } from "../platform/format/times.ts";
import { type Column, formatTable, print } from "../platform/terminal/terminal.ts";
import { allServers, withApi } from "../platform/terminal/with-api.ts";

export interface ListOptions {
  format: "table" | "json" | "csv";
}

function role({ id, cluster }: Server): string {
  const member = cluster.members.find(({ serverId }) => serverId === id);
  return `${member?.role ?? UNKNOWN}${member?.isScanned && cluster.members.length > 1 ? ", scanned" : ""}`;
}

function lastRun(server: Server): string {
  const run = server.lastRun;
  return run?.finishedAt ? `${run.status} ${formatAge(run.finishedAt, Date.now())}` : "none";
}

const COLUMNS: Column<Server>[] = [
  { title: "ID", align: "right", cell: ({ id }) => String(id) },
  { title: "NAME", align: "left", cell: ({ name }) => name },
  { title: "ADDRESS", align: "left", cell: ({ connection }) => formatLogin(connection) },
  { title: "ROLE", align: "left", cell: role },
  { title: "CLUSTER", align: "right", cell: ({ cluster }) => String(cluster.id) },
  {
    title: "SOURCE",
    align: "left",
    cell: ({ report }) => (report?.source ? formatServerSource(report.source) : UNKNOWN),
  },
  {
    title: "SCHEDULE",
    align: "left",
    cell: ({ paused, schedule }) => (paused ? "paused" : formatSchedule(schedule)),
  },
  { title: "LAST RUN", align: "left", cell: lastRun },
];

export async function serversList({ format }: ListOptions): Promise<void> {
  const servers = await withApi(allServers);
  if (format === "json") print(JSON.stringify({ servers }, null, 2));
  else if (format === "csv") print(writeFleetCsv(servers));
  else if (servers.length > 0) print(formatTable(COLUMNS, servers));
  else print("No server is registered. Add one with `leafwatch servers add` or `leafwatch servers import`.");
}
