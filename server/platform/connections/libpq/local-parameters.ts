import { join, resolve } from "node:path";
import { isProblem } from "../../model/problem.ts";
import { invalid, refuseStraySecrets } from "./connection-keywords.ts";
import type { ConnectionParameters } from "./connection-string.ts";
import { type LocalText, readLocalText, type UserEnvironment } from "./local-files.ts";
import { findService, type Service } from "./service-file.ts";

/** Those that we cannot honour are here too, so that they are refused and not overlooked. */
const VARIABLES = {
  host: "PGHOST",
  hostaddr: "PGHOSTADDR",
  port: "PGPORT",
  dbname: "PGDATABASE",
  user: "PGUSER",
  password: "PGPASSWORD",
  passfile: "PGPASSFILE",
  options: "PGOPTIONS",
  connect_timeout: "PGCONNECT_TIMEOUT",
  target_session_attrs: "PGTARGETSESSIONATTRS",
  load_balance_hosts: "PGLOADBALANCEHOSTS",
  channel_binding: "PGCHANNELBINDING",
  require_auth: "PGREQUIREAUTH",
  requirepeer: "PGREQUIREPEER",
  gssencmode: "PGGSSENCMODE",
  min_protocol_version: "PGMINPROTOCOLVERSION",
  sslmode: "PGSSLMODE",
  sslnegotiation: "PGSSLNEGOTIATION",
  sslrootcert: "PGSSLROOTCERT",
  sslcert: "PGSSLCERT",
  sslkey: "PGSSLKEY",
  sslcertmode: "PGSSLCERTMODE",
  sslcrl: "PGSSLCRL",
  sslcrldir: "PGSSLCRLDIR",
  sslsni: "PGSSLSNI",
  ssl_min_protocol_version: "PGSSLMINPROTOCOLVERSION",
  ssl_max_protocol_version: "PGSSLMAXPROTOCOLVERSION",
};

/** libpq has one of these built in: Debian's, the RPMs', or that of a build from source. */
const SYSTEM_FOLDERS = ["/etc/postgresql-common", "/etc/sysconfig/pgsql", "/usr/local/pgsql/etc"];

function serviceIn({ path, text }: LocalText, name: string): Service | null {
  try {
    return findService(text, name);
  } catch (error) {
    throw isProblem(error) ? invalid(`${path}: ${error.message}`, error.fix ?? "") : error;
  }
}

/** Only a name, a password or a path can really have quotes around it. */
const NEVER_QUOTED = /^(host|hostaddr|port|sslmode|target_session_attrs|channel_binding|connect_timeout)$/;

function checkValues(service: Service, path: string): Service {
  for (const [keyword, value] of service.parameters) {
    if (NEVER_QUOTED.test(keyword) && /^["']/.test(value))
      throw invalid(
        `${path}: The ${keyword} of service "${service.name}" is in quotes.`,
        "Remove the quotes from its values: in a service file they are part of the value.",
      );
  }
  return service;
}

async function loadService(name: string, { env, workingDir, homeDir }: UserEnvironment): Promise<Service> {
  const own = resolve(workingDir, env.PGSERVICEFILE || join(homeDir, ".pg_service.conf"));
  const folders = env.PGSYSCONFDIR ? [env.PGSYSCONFDIR] : SYSTEM_FOLDERS;
  const searched = new Set([own]);
  for (const path of [own, ...folders.map((folder) => resolve(workingDir, folder, "pg_service.conf"))]) {
    const file = await readLocalText(path, "service file");
    if (!file && path === own && env.PGSERVICEFILE)
      throw invalid(`There is no service file ${path}.`, "Check PGSERVICEFILE.");
    const service = file && serviceIn(file, name);
    if (service) return checkValues(service, path);
    if (file) searched.add(path);
  }
  throw invalid(
    `There is no service "${name}" in ${[...searched].join(" or ")}.`,
    "Check the name in service or PGSERVICE: letter case matters. PGSERVICEFILE names another file.",
  );
}

/** libpq's order: the string, then its service, then the variables. An empty value also overrides the later ones. */
export async function completeParameters(
  given: ConnectionParameters,
  surroundings: UserEnvironment,
): Promise<ConnectionParameters> {
  const { env } = surroundings;
  const parameters = new Map(given);
  const fill = (keyword: string, value: string | undefined): void => {
    if (value !== undefined && !parameters.has(keyword)) parameters.set(keyword, value);
  };
  fill("service", env.PGSERVICE);
  refuseStraySecrets(parameters);
  const name = parameters.get("service");
  if (name) {
    for (const [keyword, value] of (await loadService(name, surroundings)).parameters) fill(keyword, value);
  }
  for (const [keyword, variable] of Object.entries(VARIABLES)) fill(keyword, env[variable]);
  if (env.PGREQUIRESSL?.startsWith("1")) fill("sslmode", "require");
  refuseStraySecrets(parameters);
  return parameters;
}
