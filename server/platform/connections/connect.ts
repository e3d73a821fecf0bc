import { errorCode, isProblem, Problem } from "../model/problem.ts";
import { TargetClient } from "./client.ts";
import { explainConnectFailure, explainHostFailures, type HostFailure } from "./connect-failure.ts";
import { tlsAttempts } from "./connect-tls.ts";
import type { Connection, SessionTarget } from "./model.ts";

/** The server works, but is not of the kind that `targetSessionAttrs` asks for. */
class WrongKind extends Problem {}

async function checkKind(client: TargetClient, wanted: SessionTarget): Promise<void> {
  const { rows } = await client.query(`/* leafwatch */ SELECT pg_catalog.pg_is_in_recovery() AS standby,
    pg_catalog.current_setting('transaction_read_only') AS read_only`);
  const role = rows[0].standby ? "standby" : "primary";
  const access = rows[0].read_only === "on" ? "read-only" : "read-write";
  if (wanted === role || wanted === access) return;
  await client.end();
  throw new WrongKind(
    "unavailable",
    `The server is a ${access} ${role}, and target_session_attrs asks for ${wanted}.`,
    {
      fix: "List a host of that kind, or change target_session_attrs.",
    },
  );
}

async function attempt(connection: Connection, useTls: boolean, signal?: AbortSignal): Promise<TargetClient> {
  signal?.throwIfAborted();
  const client = new TargetClient(connection, useTls);
  const hangUp = (): void => void client.connection.stream.destroy();
  const timer = setTimeout(() => {
    client.connection.stream.destroy(Object.assign(new Error("timeout expired"), { code: "ETIMEDOUT" }));
  }, 1000 * connection.connectTimeoutSeconds);
  signal?.addEventListener("abort", hangUp);
  try {
    await client.connect();
    if (connection.targetSessionAttrs !== "any") await checkKind(client, connection.targetSessionAttrs);
    return client;
  } catch (error) {
    hangUp();
    throw error;
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener("abort", hangUp);
  }
}

/** libpq goes on to the next host only after these. A refused login or certificate ends the search. */
function nextHostMayWork(error: unknown): boolean {
  const { syscall } = error as NodeJS.ErrnoException;
  const isUnreachable = syscall === "connect" || syscall === "getaddrinfo" || error instanceof AggregateError;
  return isUnreachable || error instanceof WrongKind || /^(ETIMEDOUT|57P03)$/.test(errorCode(error) ?? "");
}

/** A wrong password is not tried twice: that would double the count towards a lock-out. */
function otherTransportMayWork(error: unknown): boolean {
  return (
    !isProblem(error) &&
    !nextHostMayWork(error) &&
    !/^(28P01|3D000|42501|53300)$/.test(errorCode(error) ?? "")
  );
}

/** Of the errors with and without TLS, "not supported" is the less useful one to report. */
function tellsMore(later: unknown, earlier: unknown): boolean {
  const rank = (error: unknown): number =>
    [/does not support SSL/, /pg_hba\.conf/, /(?:)/].findIndex((text) => text.test((error as Error).message));
  return earlier === undefined || rank(later) >= rank(earlier);
}

async function connectToHost(connection: Connection, signal?: AbortSignal): Promise<TargetClient> {
  let failure: unknown;
  for (const useTls of tlsAttempts(connection)) {
    try {
      return await attempt(connection, useTls, signal);
    } catch (error) {
      if (tellsMore(error, failure)) failure = error;
      if (!otherTransportMayWork(error)) break;
    }
  }
  throw failure;
}

/** Tries the hosts in order. The client's `host` and `port` say which was chosen. */
export async function connect(connection: Connection, signal?: AbortSignal): Promise<TargetClient> {
  const prefersStandby = connection.targetSessionAttrs === "prefer-standby";
  const targetSessionAttrs = prefersStandby ? "standby" : connection.targetSessionAttrs;
  const queue: Connection[] = [connection, ...connection.otherHosts].map(({ host, port }) => ({
    ...connection,
    ...{ host, port, targetSessionAttrs },
  }));
  const hostCount = queue.length;
  const failures: HostFailure[] = [];
  for (const candidate of queue) {
    const refusal = connection.refusalFor?.(candidate);
    if (refusal) {
      failures.push({ host: candidate.host, port: candidate.port, problem: refusal });
      continue;
    }
    try {
      return await connectToHost(candidate, signal);
    } catch (error) {
      signal?.throwIfAborted();
      // A primary gets a second turn, once no standby is left to try.
      if (prefersStandby && error instanceof WrongKind)
        queue.push({ ...candidate, targetSessionAttrs: "any" });
      else
        failures.push({
          host: candidate.host,
          port: candidate.port,
          problem: explainConnectFailure(error, candidate),
        });
      if (!nextHostMayWork(error)) break;
    }
  }
  throw explainHostFailures(failures, hostCount);
}
