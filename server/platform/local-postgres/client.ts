import pg from "pg";
import { type Connection, PLAIN_CONNECTION } from "../connections/model.ts";
import { type ClusterFiles, SUPERUSER } from "./cluster-files.ts";
import { SOCKET_PORT } from "./postmaster.ts";

export function superuserConnection(files: ClusterFiles, tcpPort: number | null): Connection {
  return {
    host: tcpPort === null ? files.socketDir : "127.0.0.1",
    port: tcpPort ?? SOCKET_PORT,
    database: "postgres",
    user: SUPERUSER,
    password: files.password,
    sslMode: "disable",
    ...PLAIN_CONNECTION,
  };
}

/** For a private cluster. node-postgres fills what is absent or empty from PG* variables, so nothing is. */
export function clientConfig(connection: Connection): pg.ClientConfig & { password(): string } {
  const { host, port, database, user, password } = connection;
  return {
    ...{ host, port, database, user, password: (): string => password ?? "" },
    ssl: false,
    sslnegotiation: "postgres",
    options: "-c client_encoding=UTF8",
    client_encoding: "UTF8",
    application_name: "leafwatch",
    connectionTimeoutMillis: 30_000,
  };
}

/** A lost connection fails the next query rather than the process. */
export async function connectTo(connection: Connection): Promise<pg.Client> {
  const client = new pg.Client(clientConfig(connection));
  client.on("error", () => {});
  await client.connect();
  return client;
}

export async function withClient<T>(
  connection: Connection,
  work: (client: pg.Client) => Promise<T>,
): Promise<T> {
  const client = await connectTo(connection);
  try {
    return await work(client);
  } finally {
    await client.end();
  }
}
