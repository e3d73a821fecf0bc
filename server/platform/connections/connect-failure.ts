import { errorCode, isProblem, Problem } from "../model/problem.ts";
import type { Address, Connection, HostAndPort } from "./model.ts";

type Explanation = [cause: string, fix: string];

function explainByCode(code: string, said: string, connection: Connection): Explanation | null {
  const { host, port, user, database, password } = connection;
  switch (code) {
    case "ECONNREFUSED":
    case "ENOENT":
      return [
        `Nothing is listening at ${host}, port ${port}.`,
        "Check the host and port, that PostgreSQL is running, and its listen_addresses.",
      ];
    case "ENOTFOUND":
    case "EAI_AGAIN":
      return [`The host name "${host}" was not found.`, "Check its spelling, and this machine's DNS."];
    case "28P01":
      return [
        `The server refused the password of role "${user}".`,
        /^[\s"']|[\s"']$/.test(password ?? "")
          ? "Check the role's name and its password. Spaces and quotes around a password count as part of it."
          : "Check the role's name and its password.",
      ];
    case "28000":
      if (/certificate/.test(said))
        return [
          `The server refused the login: ${said}.`,
          "Give a client certificate that was issued for this role, and its key.",
        ];
      return [
        `The server refused the login: ${said}.`,
        "Check that the role exists and may log in, and that pg_hba.conf admits it from this machine.",
      ];
    case "3D000":
      return [`The server has no database "${database}".`, "Check its name: letter case matters."];
    case "42501":
      return [
        `Role "${user}" may not connect to database "${database}".`,
        "Grant it CONNECT on that database.",
      ];
    case "53300":
      return [`The server has no connection to spare: ${said}.`, "Free one, or raise the connection limit."];
    case "57P03":
      return [`The server is not taking connections: ${said}.`, "Try again when it is up."];
    default:
      return null;
  }
}

function explainByText(
  code: string,
  said: string,
  { host, port, connectTimeoutSeconds }: Address,
): Explanation {
  if (said === "timeout expired") {
    return [
      `No answer from ${host}, port ${port}.`,
      `Check the address, and any firewall on the way. If the server takes over ${connectTimeoutSeconds} s to wake, raise connect_timeout.`,
    ];
  }
  if (/timeout|ETIMEDOUT|EHOSTUNREACH|ENETUNREACH/.test(`${code} ${said}`)) {
    return [`No answer from ${host}, port ${port}.`, "Check the address, and any firewall on the way."];
  }
  if (/does not support SSL/.test(said)) {
    return ["The server does not offer TLS.", "Turn on ssl there, or choose the TLS mode prefer."];
  }
  if (/ALERT_.*(CERTIFICATE|UNKNOWN_CA)/.test(code)) {
    return [
      "The server did not accept the client certificate.",
      "Give one that is in date, and signed by an authority in the server's ssl_ca_file.",
    ];
  }
  if (/Unknown authenticationOk|SASL: Only mechanism/.test(said)) {
    return [
      "The server asks for a kind of login that Leafwatch lacks, such as Kerberos or OAuth.",
      "Admit this role with a password or a client certificate in pg_hba.conf.",
    ];
  }
  if (/certificate|CRL/i.test(said)) {
    return [
      `The server's certificate was not accepted: ${said}.`,
      "Give the certificate of the authority that signed it, and use the host name that it was issued for.",
    ];
  }
  return [
    `Could not connect to ${host}, port ${port}: ${said}.`,
    "Check that this is a PostgreSQL server's address, and read its log.",
  ];
}

export function explainConnectFailure(error: unknown, connection: Connection): Problem {
  if (isProblem(error)) return error;
  const code = errorCode(error) ?? "";
  const said = (error as Error).message.replace(/\.$/, "");
  const [cause, fix] = explainByCode(code, said, connection) ?? explainByText(code, said, connection);
  return new Problem("unavailable", cause, { fix, cause: error });
}

export interface HostFailure extends HostAndPort {
  problem: Problem;
}

/** One error that tells of every host that was tried. */
export function explainHostFailures(failures: HostFailure[], hostCount: number): Problem {
  const last = failures.at(-1)?.problem;
  if (last && hostCount === 1) return last;
  const causes = failures.map(({ host, port, problem }) => `[${host}, port ${port}] ${problem.message}`);
  if (failures.length < hostCount) causes.push("After such a refusal, later hosts are not tried.");
  return new Problem("unavailable", `None of the ${hostCount} hosts could be used. ${causes.join(" ")}`, {
    fix: [...new Set(failures.map(({ problem }) => problem.fix))].join(" "),
    cause: last?.cause,
  });
}
