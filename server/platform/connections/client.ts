import type { Socket } from "node:net";
import net from "node:net";
import type { Duplex } from "node:stream";
import { TLSSocket } from "node:tls";
import pg from "pg";
import { Problem } from "../model/problem.ts";
import { tlsOptions } from "./connect-tls.ts";
import type { Connection } from "./model.ts";

const APPLICATION_NAME = "leafwatch";

// Node.js gives each of a name's addresses but the last 250 ms, too little for a server on another continent.
net.setDefaultAutoSelectFamilyAttemptTimeout(2000);

function parseNumbers(text: string): (number | null)[] {
  const items = text === "{}" ? [] : text.slice(1, -1).split(",");
  return items.map((item) => (item === "NULL" ? null : Number(item)));
}

const [BIGINT_ARRAY, REAL_ARRAY] = [1016, 1021];
/** No size or count on a server comes near 2^53. */
const PARSERS = new Map<number, (text: string) => unknown>([
  [pg.types.builtins.INT8, Number],
  [BIGINT_ARRAY, parseNumbers],
  [REAL_ARRAY, parseNumbers],
]);
const types: pg.CustomTypesConfig = {
  getTypeParser: (oid, format) => PARSERS.get(oid) ?? pg.types.getTypeParser(oid, format),
};

function passwordOf(connection: Connection): string {
  const password = connection.password || connection.passwordFor?.(connection);
  if (password) return password;
  throw new Problem(
    "unavailable",
    `The server wants a password for role "${connection.user}", and none was given.`,
    {
      fix: "Give the password.",
    },
  );
}

/**
 * node-postgres's parser throws on a message that it does not know, such as a request for Kerberos. It runs in
 * the socket's event handler, where that would end the whole process. This fails only the connection.
 */
function containParserErrors(client: pg.Client): void {
  const connection = client.connection as unknown as { attachListeners(stream: object): void };
  const attach = connection.attachListeners.bind(connection);
  connection.attachListeners = (stream: Duplex): void =>
    attach({
      on: (event: string, listener: (chunk: Buffer) => void) =>
        stream.on(event, (chunk: Buffer) => {
          try {
            listener(chunk);
          } catch (error) {
            stream.destroy(error as Error);
          }
        }),
    });
}

/** A client for the connection's first host. node-postgres would add to it from our PG* variables. */
export class TargetClient extends pg.Client {
  declare readonly processID: number;
  declare readonly secretKey: number;

  constructor(connection: Connection, usesTls: boolean) {
    const { host, port, user, database, channelBinding } = connection;
    super({
      ...{ host, port, user, database, types },
      // A function keeps node-postgres from falling back on PGPASSWORD or ~/.pgpass.
      password: () => passwordOf(connection),
      ssl: usesTls && tlsOptions(connection),
      sslnegotiation: "postgres",
      enableChannelBinding: usesTls && channelBinding !== "disable",
      keepAlive: true,
      keepAliveInitialDelayMillis: 30_000,
    });
    containParserErrors(this);
    if (channelBinding === "require") requireChannelBinding(this, usesTls);
    // A connection that breaks also fails its query, which is where we report it.
    this.on("error", () => undefined);
  }

  getStartupConf(): Record<string, string | undefined> {
    return {
      user: this.user,
      database: this.database,
      application_name: APPLICATION_NAME,
      client_encoding: "UTF8",
    };
  }
}

const CANCEL_WAIT_MS = 2000;
const CANCEL_REQUEST_CODE = 80_877_102;

/** Hanging up is not enough: a server reads on to the end of the index before it notices. */
export function requestCancel(client: TargetClient): Promise<void> {
  const request = Buffer.alloc(16);
  [16, CANCEL_REQUEST_CODE, client.processID, client.secretKey].forEach((word, at) => {
    request.writeInt32BE(word, at * 4);
  });
  const socket = client.host.startsWith("/")
    ? net.connect(`${client.host}/.s.PGSQL.${client.port}`)
    : net.connect(client.port, client.host);
  return new Promise((resolve) => {
    socket.setTimeout(CANCEL_WAIT_MS, () => socket.destroy());
    socket.on("error", () => undefined).on("close", () => resolve());
    socket.resume().write(request);
  });
}

/**
 * node-postgres binds when it can, but cannot insist. Call this before connecting: these listeners then run
 * ahead of its own, and hang up before a password is sent in any other way.
 */
function requireChannelBinding({ connection }: pg.Client, usesTls: boolean): void {
  let isBound = false;
  const refuse = (): void => {
    const problem = new Problem("unavailable", "Channel binding is required, but this login cannot use it.", {
      fix: "It needs TLS, and scram-sha-256 in pg_hba.conf. Otherwise choose channel_binding=prefer.",
    });
    connection.emit("error", problem);
    connection.stream.destroy();
  };
  connection.on("authenticationCleartextPassword", refuse);
  connection.on("authenticationMD5Password", refuse);
  connection.on("authenticationSASL", ({ mechanisms }: { mechanisms: string[] }) => {
    if (!usesTls || !mechanisms.includes("SCRAM-SHA-256-PLUS")) refuse();
  });
  // node-postgres fails the login itself if the server's proof in this message is wrong.
  connection.on("authenticationSASLFinal", () => {
    isBound = true;
  });
  connection.once("readyForQuery", () => {
    if (!isBound) refuse();
  });
}

/** How an open connection travels. Behind a pooler, that is the way to the pooler. */
export interface Transport {
  /** By a Unix socket or a loopback address. */
  isLocal: boolean;
  /** Null without TLS. */
  tls: { protocol: string; certificateEndsAt: Date | null } | null;
}

export function transportOf(client: TargetClient): Transport {
  const socket = client.connection.stream as Socket;
  const isLocal = client.host.startsWith("/") || /^(::1$|(::ffff:)?127\.)/.test(socket.remoteAddress ?? "");
  if (!(socket instanceof TLSSocket)) return { isLocal, tls: null };
  const end = socket.getPeerCertificate().valid_to;
  return {
    isLocal,
    tls: { protocol: socket.getProtocol() ?? "TLS", certificateEndsAt: end ? new Date(end) : null },
  };
}
