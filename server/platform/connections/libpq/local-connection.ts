import { existsSync } from "node:fs";
import { homedir, userInfo } from "node:os";
import { join, resolve } from "node:path";
import { mayUseTls } from "../connect-tls.ts";
import { type Connection, type HostAndPort, PLAIN_CONNECTION } from "../model.ts";
import { connectionFields, DEFAULT_PORT, listHosts } from "./connection-fields.ts";
import { FILE_KEYWORDS, invalid } from "./connection-keywords.ts";
import { type ConnectionParameters, parseConnectionString } from "./connection-string.ts";
import { readCertificates, readPasswordFile } from "./local-files.ts";
import { completeParameters } from "./local-parameters.ts";

/** libpq has one of these built in. */
const SOCKET_FOLDERS = ["/var/run/postgresql", "/tmp"];

function defaultHost(port: number): string {
  return SOCKET_FOLDERS.find((folder) => existsSync(`${folder}/.s.PGSQL.${port}`)) ?? "localhost";
}

function systemUser(): string {
  try {
    return userInfo().username;
  } catch {
    throw invalid("No role is given, and this system's user has no name.", "Give user, or set PGUSER.");
  }
}

/** What is left for `connectionFields`: every host named, and nothing that has to do with files. */
function withoutLocalParts(parameters: ConnectionParameters): ConnectionParameters {
  const isLocal = ([keyword, value]: [string, string]): boolean =>
    (FILE_KEYWORDS.has(keyword) && !(keyword === "sslrootcert" && value === "system")) ||
    (keyword === "sslcertmode" && value === "disable");
  const hosts = listHosts(parameters).map(
    ({ name, address, port }) => name ?? address ?? defaultHost(port ?? DEFAULT_PORT),
  );
  // Emptied and not removed, so that each keyword keeps its neighbours.
  const rest = new Map([...parameters].map((pair) => (isLocal(pair) ? [pair[0], ""] : pair)));
  return rest.set("host", hosts.join(","));
}

async function passwordsFrom(path: string, connection: Connection): Promise<Partial<Connection>> {
  const { database, user, sslHostName, otherHosts } = connection;
  try {
    const find = await readPasswordFile(path);
    const passwordFor = ({ host, port }: HostAndPort): string | null => {
      const hostNames = SOCKET_FOLDERS.includes(host) ? ["localhost", host] : [sslHostName ?? host];
      return find({ hostNames, port, database, user });
    };
    const password = passwordFor(connection);
    return otherHosts.every((other) => passwordFor(other) === password) ? { password } : { passwordFor };
  } catch (problem) {
    // A file that cannot be used matters only once a server asks for a password.
    return {
      passwordFor: () => {
        throw problem;
      },
    };
  }
}

/**
 * A connection for the person at the terminal: what the text leaves out comes from their service file, PG*
 * variables, password file and certificates. Never use it for text that came over HTTP.
 */
export async function resolveLocalConnection(
  text: string,
  workingDir: string,
  env: NodeJS.ProcessEnv = process.env,
): Promise<Connection> {
  const surroundings = { env, workingDir, homeDir: env.HOME || homedir() };
  const parameters = await completeParameters(parseConnectionString(text), surroundings);
  const fields = connectionFields(withoutLocalParts(parameters));
  const user = fields.user ?? systemUser();
  const connection: Connection = {
    ...PLAIN_CONNECTION,
    ...{ host: "localhost", port: DEFAULT_PORT, user, database: user, password: null, sslMode: "prefer" },
    ...fields,
  };
  const { sslMode, password, otherHosts } = connection;
  const needsCertificates = [connection, ...otherHosts].some(({ host }) => mayUseTls(host, sslMode));
  const passwordPath = resolve(
    workingDir,
    parameters.get("passfile") || join(surroundings.homeDir, ".pgpass"),
  );
  return {
    ...connection,
    ...(needsCertificates && (await readCertificates(parameters, sslMode, surroundings))),
    ...(password === null && (await passwordsFrom(passwordPath, connection))),
  };
}
