import { isProblem, Problem } from "../model/problem.ts";

const FROM_STORE = Symbol.for("leafwatch.fromStore");
const UNREACHABLE = "The store cannot be reached";
const GOES_ON = "A running Leafwatch then resumes by itself.";

/** node-postgres and Prisma give these no code. Only the store has a pool or Prisma, so they need no mark. */
const POOL_WAITS = /timeout exceeded when trying to connect|Unable to start a transaction in the given time/;
const SILENCE = /Connection terminated due to connection timeout/;
const LOST = /^Connection terminated|is not queryable|^timeout expired/;

/** Its SQLSTATE has many other uses. */
const CLOSED = /database ".*" is not currently accepting connections/;

interface Failure {
  /** A SQLSTATE, a system error's code, or Prisma's name for a kind of failure. */
  code: string;
  message: string;
}

/** The first whose pattern matches the code applies. */
const KINDS: [code: RegExp, cause: string, fix: string][] = [
  [
    /^53100$/,
    "The store's disk is full",
    `Free some space on it, but delete none of the store's own files. ${GOES_ON}`,
  ],
  [
    /^53300$/,
    "The store has no connection left",
    `Raise its max_connections, or end idle sessions: a Leafwatch dashboard takes up to 24, and any other process 12. ${GOES_ON}`,
  ],
  [/^53/, "The store has run out of resources", `Read its server's log, and give it more. ${GOES_ON}`],
  [
    /^25006$/,
    "The store is read-only",
    `Point LEAFWATCH_DATABASE_URL at the primary, and turn default_transaction_read_only off. ${GOES_ON}`,
  ],
  [/^58/, "The store cannot use its files", `Check its disk, and read its server's log. ${GOES_ON}`],
  [/^XX00[12]$/, "The store is damaged", "Check its disk, and restore a backup into a new store."],
  [/^28/, "The store refuses the login", "Check the role and password in LEAFWATCH_DATABASE_URL."],
  [/^closed$/, "The store is closed", `Allow connections to its database again. ${GOES_ON}`],
  [/^3D000$/, "The store's database is missing", "Create it, or correct LEAFWATCH_DATABASE_URL."],
  [
    /^TlsConnectionError$|CERT|^ERR_(TLS|SSL)|^UNABLE_TO/,
    "No secure connection to the store can be made",
    "Check sslmode and sslrootcert in LEAFWATCH_DATABASE_URL.",
  ],
  [
    /^busy$/,
    "The store is too slow to keep up",
    "Try again. If it lasts, look for a long lock or a slow disk on its server.",
  ],
  [
    /^(08(?!P01)|25P03|57P|E[A-Z_]+$|DatabaseNotReachable$|ConnectionClosed$|SocketTimeout$|lost$)/,
    UNREACHABLE,
    `If LEAFWATCH_DATABASE_URL is set, start that server or check the network path to it. If not, read store/postgres.log in the data folder. ${GOES_ON}`,
  ],
];

/** A watched server or a file can fail with the same code, so the store's connections mark their errors. */
export function markAsStores<Thrown>(error: Thrown): Thrown {
  return error instanceof Error ? Object.defineProperty(error, FROM_STORE, { value: true }) : error;
}

interface Reported extends Error {
  code?: string;
  meta?: { driverAdapterError?: Error };
}

function failureOf(error: Reported): Failure | null {
  // Prisma puts the call that failed before the message.
  const message = error.message.trim().split("\n").at(-1) ?? "";
  if (POOL_WAITS.test(message)) return { code: "busy", message: "no connection came free in time" };
  if (SILENCE.test(message)) return { code: "lost", message: "it does not answer" };
  const adapterError = error.name === "DriverAdapterError" ? error : error.meta?.driverAdapterError;
  if (adapterError) {
    const { kind = "", originalCode, originalMessage } = adapterError.cause as Record<string, string>;
    const words = /Message: `(.*)`$/.exec(message)?.[1] ?? message;
    return { code: originalCode ?? kind, message: originalMessage ?? words };
  }
  if (!(FROM_STORE in error) && !error.name.startsWith("PrismaClient")) return null;
  const code = error.code ?? (LOST.test(message) ? "lost" : "");
  return { code, message: message || code };
}

/** The store is away, as in a restart or a failover. That mends by itself. */
export function isOutage(error: unknown): boolean {
  return storeProblem(error)?.message.startsWith(UNREACHABLE) === true;
}

/** What to tell a user whose store is away, full or refusing. Null for any other error, a `Problem` too. */
export function storeProblem(error: unknown): Problem | null {
  const failure = error instanceof Error && !isProblem(error) ? failureOf(error) : null;
  if (!failure) return null;
  const code = CLOSED.test(failure.message) ? "closed" : failure.code;
  const kind = KINDS.find(([pattern]) => pattern.test(code));
  if (!kind) return null;
  const [, cause, fix] = kind;
  return new Problem("unavailable", `${cause}: ${failure.message.replace(/\.$/, "")}.`, {
    fix,
    cause: error,
  });
}
