import { spawn } from "node:child_process";
import { BlockList, isIP } from "node:net";
import { matchesPattern } from "../model/inputs.ts";
import { errorCode, Problem } from "../model/problem.ts";
import type { ConnectionSource } from "./link.ts";
import type { Connection, HostAndPort } from "./model.ts";

const TIMEOUT_MS = 20_000;
/** Long enough to go through a server's databases, and well inside any token's life. */
const REUSE_MS = 60_000;
const MAX_OUTPUT_LENGTH = 64 * 1024;

/** Comes from the operator's local settings alone. */
export interface PasswordCommand {
  shellCommand: string;
  /** Anyone who can register a server could otherwise have a token sent to a host of their own. */
  hostPatterns: string[];
}

/** Neither the command's text nor its output is shown: either may hold a secret. */
function failed(how: string): Problem {
  return new Problem("unavailable", `The password command ${how}.`, {
    fix: "Run LEAFWATCH_PASSWORD_COMMAND by hand as Leafwatch's user, with PGHOST, PGPORT, PGUSER and PGDATABASE set.",
  });
}

/** The server's fields reach the command as variables, never as part of its text. */
function environmentFor({ host, port, user, database }: Connection): NodeJS.ProcessEnv {
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith("LEAFWATCH_"));
  return {
    ...(Object.fromEntries(inherited) as NodeJS.ProcessEnv),
    ...{ PGHOST: host, PGPORT: String(port), PGUSER: user, PGDATABASE: database },
  };
}

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;
const running = new Set<() => void>();

export function killPasswordCommands(): void {
  for (const kill of running) kill();
}

/** A command's own process group hears no Ctrl-C. A signal that nobody else listens for must still end us. */
function killRunning(signalOrStatus: string | number): void {
  killPasswordCommands();
  if (typeof signalOrStatus === "string" && process.listenerCount(signalOrStatus) === 1)
    process.off(signalOrStatus, killRunning).kill(process.pid, signalOrStatus);
}

function listenForEnd(change: "prependListener" | "off"): void {
  for (const event of ["exit", ...SIGNALS]) (process as NodeJS.EventEmitter)[change](event, killRunning);
}

function runCommand({ shellCommand }: PasswordCommand, connection: Connection): Promise<string> {
  // The text goes by variable, since a shell's arguments are in the process list and may hold a vault's token.
  // The shell leads a process group, so that all that it starts can be ended with it.
  const child = spawn(
    "/bin/sh",
    ["-c", 'eval "unset LEAFWATCH_PASSWORD_COMMAND; $LEAFWATCH_PASSWORD_COMMAND"'],
    {
      env: { ...environmentFor(connection), LEAFWATCH_PASSWORD_COMMAND: shellCommand },
      stdio: ["ignore", "pipe", "ignore"],
      detached: true,
    },
  );
  const kill = (): void => {
    try {
      if (child.pid) process.kill(-child.pid, "SIGKILL");
    } catch {}
    child.stdout?.destroy();
  };
  if (running.size === 0) listenForEnd("prependListener");
  running.add(kill);
  let timer: NodeJS.Timeout;
  return new Promise<string>((resolve, reject) => {
    const giveUp = (how: string): void => {
      kill();
      reject(failed(how));
    };
    timer = setTimeout(giveUp, TIMEOUT_MS, `did not end within ${TIMEOUT_MS / 1000} seconds`);
    child.on("error", (error) => giveUp(`could not be started (${errorCode(error)})`));
    let output = "";
    child.stdout?.setEncoding("utf8").on("data", (text: string) => {
      output += text;
      if (output.length > MAX_OUTPUT_LENGTH) giveUp("printed far more than a password");
    });
    child.on("close", (status, signal) => {
      const password = output.replace(/\r?\n$/, "");
      if (status !== 0) reject(failed(signal ? `was ended by ${signal}` : `failed with status ${status}`));
      else if (password === "") reject(failed("printed nothing"));
      else if (/[\n\0]/.test(password)) reject(failed("printed more than one line"));
      else resolve(password);
    });
  }).finally(() => {
    clearTimeout(timer);
    running.delete(kill);
    if (running.size === 0) listenForEnd("off");
  });
}

/** A pattern admits only its own kind: `10.0.*` must not admit the name 10.0.example.com, nor `*.db` a folder. */
function admits(pattern: string, host: string): boolean {
  if (!/^[\w.:/-]+$/.test(host) || host.includes("..")) return false;
  if (host.includes("/") && !pattern.startsWith("/")) return false;
  if (/^[\d.*?]*\d[\d.*?]*$/.test(pattern) && !isIP(host)) return false;
  return host.startsWith("/")
    ? matchesPattern(pattern, host)
    : matchesPattern(pattern.toLowerCase(), host.toLowerCase());
}

function notListed(connection: Connection, { host }: HostAndPort): Problem {
  return new Problem(
    "unavailable",
    `The server wants a password for role "${connection.user}", and the password command does not serve ${host}.`,
    { fix: "Give the password, or add the host to LEAFWATCH_PASSWORD_COMMAND_HOSTS." },
  );
}

const LOOPBACK = new BlockList();
LOOPBACK.addSubnet("127.0.0.0", 8);
LOOPBACK.addAddress("::1", "ipv6");

/** Of names, only localhost itself: whoever runs the DNS decides where 127.0.0.1.example.com leads. */
function staysOnThisMachine(host: string): boolean {
  const family = isIP(host);
  if (family !== 0) return LOOPBACK.check(host, family === 4 ? "ipv4" : "ipv6");
  return host.startsWith("/") || host.toLowerCase() === "localhost";
}

/**
 * A token is asked for in clear text, so whoever answers can use it. Only verify-full proves who that is: `prefer`
 * and `allow` fall back to no TLS, and under verify-ca any other customer of the same cloud has a valid certificate.
 */
function unverified({ sslMode }: Connection, { host }: HostAndPort): Problem | null {
  if (sslMode === "verify-full" || staysOnThisMachine(host)) return null;
  return new Problem(
    "unavailable",
    `The password command's token is not sent to ${host}, since sslmode ${sslMode} does not verify that it is the right server.`,
    { fix: "Use sslmode verify-full, with the provider's CA certificate." },
  );
}

/** A cloud's token is good for one host, so each gets its own. A failure waits until that host asks. */
async function fetchPasswords(command: PasswordCommand, connection: Connection): Promise<Connection> {
  const keyOf = ({ host, port }: HostAndPort): string => `${port} ${host}`;
  const isListed = ({ host }: HostAndPort): boolean =>
    command.hostPatterns.some((pattern) => admits(pattern, host));
  const answers = new Map<string, string | Problem>();
  await Promise.all(
    [connection, ...connection.otherHosts].map(async ({ host, port }) => {
      if (!isListed({ host, port }) || unverified(connection, { host, port })) return;
      const answer = await runCommand(command, { ...connection, host, port }).catch(
        (error: Problem) => error,
      );
      answers.set(keyOf({ host, port }), answer);
    }),
  );
  const withheld = (endpoint: HostAndPort): Problem | null =>
    isListed(endpoint) ? unverified(connection, endpoint) : null;
  return {
    ...connection,
    // A client certificate or the password file may get in without the token, so such a host is still tried.
    refusalFor: connection.sslCertificate || connection.passwordFor ? undefined : withheld,
    passwordFor(endpoint) {
      const answer = answers.get(keyOf(endpoint)) ?? connection.passwordFor?.(endpoint);
      if (typeof answer === "string") return answer;
      throw answer ?? withheld(endpoint) ?? notListed(connection, endpoint);
    },
  };
}

/** The command serves the listed hosts of a connection that has no password of its own. */
export function connectionSource(connection: Connection, command: PasswordCommand | null): ConnectionSource {
  if (!command || connection.password) return async () => connection;
  let fetched: { connection: Connection; atMs: number } | null = null;
  return async () => {
    if (!fetched || Date.now() - fetched.atMs > REUSE_MS)
      fetched = { connection: await fetchPasswords(command, connection), atMs: Date.now() };
    return fetched.connection;
  };
}
