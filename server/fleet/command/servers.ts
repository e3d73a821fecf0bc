import { type Command, Option } from "commander";
import { formatServerSource } from "../../catalog/format.ts";
import { formatLogin } from "../../platform/connections/format.ts";
import type { Features } from "../../platform/feature.ts";
import { formatBytes, formatCount, UNKNOWN } from "../../platform/format/quantities.ts";
import { formatAge, formatSchedule } from "../../platform/format/times.ts";
import { Problem } from "../../platform/model/problem.ts";
import { example, formatOption } from "../../platform/terminal/options.ts";
import { confirm } from "../../platform/terminal/prompt.ts";
import {
  type Column,
  formatTable,
  print,
  printable,
  withProgress,
} from "../../platform/terminal/terminal.ts";
import { withKnownStore, withStore } from "../../platform/terminal/with-store.ts";
import { removeServer } from "../api.ts";
import { writeFleetCsv } from "../file/write.ts";
import { FLEET_FORMATS, MAX_IMPORT_BYTES, MAX_IMPORT_SERVERS } from "../model/import.ts";
import { ownNode, type Server } from "../model/server.ts";
import { allServers } from "../store/servers.ts";
import { type AddOptions, serversAdd } from "./add.ts";
import { type ImportOptions, serversImport } from "./import.ts";

function collect(value: string, values: string[] = []): string[] {
  return [...values, value];
}

const IMPORT_RULES = `
Servers are matched by name. Omitted settings keep their values, and no server is removed. If any line is wrong, nothing is imported. A file may hold ${formatBytes(MAX_IMPORT_BYTES)} and
${formatCount(MAX_IMPORT_SERVERS)} servers. PG* variables and ~/.pgpass are not read.

A CSV file:
  name,host,port,database,user,password,schedule
  Orders,db1.example.com,5432,shop,monitor,secret,15m`;

export function serverCommands(program: Command, features: Features): void {
  const servers = program
    .command("servers")
    .description("add, list, remove and import watched servers")
    .addHelpText("after", example("leafwatch servers import fleet.csv --dry-run"));

  servers
    .command("add")
    .description("register a server and test its connection; it is kept even if the test fails")
    .argument("<name>", "the name to show for this server")
    .argument("<connection>", "a URI or keyword string; PG* variables and ~/.pgpass fill in the rest")
    .option("--password-stdin", "read the password from standard input, or ask for it on a terminal")
    .option(
      "--schedule <when>",
      'an interval such as 15m, or cron such as "0 3 * * * Europe/Berlin" (default: 1h)',
    )
    .option("--tag <tag>", "a label to route alerts by; can be repeated", collect)
    .option(
      "--include <pattern>",
      "watch only databases that match this pattern; can be repeated (default: *)",
      collect,
    )
    .option("--exclude <pattern>", "skip databases that match this pattern; can be repeated", collect)
    .option("--max-pages <count>", "the most pages that a run may read, or none for no limit")
    .option("--max-mb-per-second <rate>", "the highest read rate of a run, or none for no limit")
    .option("--time-limit <duration>", "how long a run may read, such as 5m, or none for no limit")
    .option("--allowed-hours <hours>", 'when the schedule may run, such as "22:00-06:00 Europe/Berlin"')
    .option("--statements", "read pg_stat_statements, with its query text, and suggest indexes")
    .option("--paused", "take no snapshot until it is resumed")
    .addHelpText(
      "after",
      example(
        "leafwatch servers add Orders postgres://monitor@db.example.com/shop --schedule 15m --password-stdin",
      ),
    )
    .action(async (name: string, connection: string, options: AddOptions) =>
      serversAdd(features, name, connection, options),
    );

  servers
    .command("list")
    .description("show the registered servers, without their secrets")
    .addOption(formatOption(["table", "json", "csv"], "how to print them; csv can be imported again"))
    .addHelpText("after", example("leafwatch servers list --format csv > fleet.csv"))
    .action(async (options: ListOptions) => serversList(features, options));

  servers
    .command("remove")
    .description("stop watching a server, and delete its history")
    .argument("<server>", "a registered server's name or id")
    .option("--yes", "do not ask first")
    .addHelpText("after", example('leafwatch servers remove "Orders standby" --yes'))
    .action(async (server: string, options: { yes?: boolean }) => serversRemove(features, server, options));

  servers
    .command("import")
    .description("add and change servers from CSV, YAML or pg_service.conf")
    .argument("<file>", "a path, or - for standard input")
    .addOption(
      new Option(
        "--format <format>",
        "the file's format (default: detected from its name or contents)",
      ).choices(FLEET_FORMATS),
    )
    .option("--dry-run", "say what would happen, and change nothing")
    .addHelpText("after", `${IMPORT_RULES}\n${example("leafwatch servers import fleet.csv --dry-run")}`)
    .action(async (file: string, options: ImportOptions) => serversImport(features, file, options));
}

function serversRemove(features: Features, wanted: string, { yes }: { yes?: boolean }): Promise<void> {
  return withKnownStore(features, async (call) => {
    const server = chooseServer(await allServers(call.store.db), wanted);
    const loss =
      server.cluster.members.length > 1
        ? "its runs and usage; the rest of its cluster keeps the history"
        : "all its history";
    if (!yes) await confirm(`Removing "${server.name}" (${formatLogin(server.connection)}) deletes ${loss}.`);
    await withProgress(`Removing ${server.name}`, removeServer(call, server.id));
    print(printable(`Removed "${server.name}" and ${loss}.`));
  });
}

export interface ListOptions {
  format: "table" | "json" | "csv";
}

function role({ id, cluster }: Server): string {
  const member = ownNode({ id, cluster });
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

async function serversList(features: Features, { format }: ListOptions): Promise<void> {
  const servers = await withStore(features, ({ store }) => allServers(store.db));
  if (format === "json") print(JSON.stringify({ servers }, null, 2));
  else if (format === "csv") print(writeFleetCsv(servers));
  else if (servers.length > 0) print(formatTable(COLUMNS, servers));
  else print("No server is registered. Add one with `leafwatch servers add` or `leafwatch servers import`.");
}

/** By name, or else by id. */
export function chooseServer(servers: Server[], wanted: string): Server {
  const server =
    servers.find(({ name }) => name === wanted) ?? servers.find(({ id }) => String(id) === wanted);
  if (server) return server;
  const names = servers.slice(0, 10).map(({ name }) => `"${name}"`);
  // The text is not repeated: it may be a connection string.
  throw new Problem("not-found", "No registered server has that name or id.", {
    fix:
      servers.length === 0
        ? "Add one with `leafwatch servers add`."
        : `Choose from ${names.join(", ")}${servers.length > names.length ? " and others" : ""}.`,
  });
}
