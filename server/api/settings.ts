import { isIP } from "node:net";
import { resolve } from "node:path";
import type { SendingSettings } from "../alerts/send.ts";
import { defaultDataDir } from "../cluster/data-folder.ts";
import { Problem } from "../model/problem.ts";
import type { PasswordCommand } from "../target/password-command.ts";

export const DEFAULT_PORT = 7432;
const MIN_KEY_LENGTH = 16;

type Environment = Record<string, string | undefined>;

export interface StoreSettings {
  dataDir: string;
  /** Null means the private cluster in the data folder. */
  databaseUrl: string | null;
  /** Null means the key file in the data folder. */
  secretKey: string | null;
  passwordCommand?: PasswordCommand | null;
  sending?: SendingSettings;
}

export interface ListenSettings {
  host: string;
  port: number;
}

/** Where the user stood: `npm run` moves to the checkout before it starts us. */
export function workingDir(env: Environment): string {
  return env.npm_package_name === "leafwatch" && env.INIT_CWD ? env.INIT_CWD : process.cwd();
}

export function isLoopback(host: string): boolean {
  return host === "localhost" || host === "::1" || (isIP(host) === 4 && host.startsWith("127."));
}

export function readPasswordCommand(env: Environment): PasswordCommand | null {
  const shellCommand = env.LEAFWATCH_PASSWORD_COMMAND?.trim();
  if (!shellCommand) return null;
  const hostPatterns = (env.LEAFWATCH_PASSWORD_COMMAND_HOSTS ?? "").split(/[\s,]+/).filter(Boolean);
  if (hostPatterns.length > 0) return { shellCommand, hostPatterns };
  throw new Problem(
    "invalid",
    "LEAFWATCH_PASSWORD_COMMAND is set, but not the hosts that may be sent its passwords.",
    {
      fix: "List them in LEAFWATCH_PASSWORD_COMMAND_HOSTS, such as *.db.example.com.",
    },
  );
}

export function readSendingSettings(env: Environment): SendingSettings {
  const written = env.LEAFWATCH_PUBLIC_URL?.trim();
  const url =
    written && /^https?:\/\/[^@?#|]+$/i.test(written) && URL.canParse(written) ? new URL(written) : null;
  if (written && !url) {
    throw new Problem("invalid", "LEAFWATCH_PUBLIC_URL is not a plain http or https URL.", {
      fix: "Write the dashboard's address as browsers reach it, such as http://localhost:7432.",
    });
  }
  const allowance = env.LEAFWATCH_ALERTS_ALLOW_LINK_LOCAL?.trim().toLowerCase() || "false";
  if (!["true", "false", "1", "0"].includes(allowance)) {
    throw new Problem("invalid", `LEAFWATCH_ALERTS_ALLOW_LINK_LOCAL is "${allowance}".`, {
      fix: "Write true or false.",
    });
  }
  return {
    publicUrl: url?.href.replace(/\/+$/, "") ?? null,
    allowsLinkLocal: allowance === "true" || allowance === "1",
  };
}

export function readStoreSettings(env: Environment): StoreSettings {
  const databaseUrl = env.LEAFWATCH_DATABASE_URL?.trim() || null;
  if (databaseUrl && !/^postgres(ql)?:\/\//.test(databaseUrl)) {
    throw new Problem("invalid", "LEAFWATCH_DATABASE_URL is not a PostgreSQL URL.", {
      fix: "Write postgres://USER:PASSWORD@HOST:PORT/DATABASE, or unset it to use a private cluster.",
    });
  }
  const secretKey = env.LEAFWATCH_SECRET_KEY?.trim() || null;
  if (secretKey && secretKey.length < MIN_KEY_LENGTH) {
    throw new Problem("invalid", `LEAFWATCH_SECRET_KEY is shorter than ${MIN_KEY_LENGTH} characters.`, {
      fix: "Make one with `openssl rand -base64 32`, or unset it to keep a key in the data folder.",
    });
  }
  return {
    dataDir: resolve(workingDir(env), env.LEAFWATCH_DATA_DIR || defaultDataDir()),
    databaseUrl,
    secretKey,
    passwordCommand: readPasswordCommand(env),
    sending: readSendingSettings(env),
  };
}

export function readListenSettings(env: Environment): ListenSettings {
  const host = env.LEAFWATCH_HOST?.trim() || "127.0.0.1";
  if (!isLoopback(host)) {
    throw new Problem(
      "invalid",
      `LEAFWATCH_HOST is "${host}", but Leafwatch has no sign-in, so it listens on loopback only.`,
      {
        fix: "Unset it, and reach the dashboard from elsewhere through an SSH tunnel.",
      },
    );
  }
  const port = env.LEAFWATCH_PORT?.trim() || String(DEFAULT_PORT);
  if (!/^\d{1,5}$/.test(port) || Number(port) > 65535) {
    throw new Problem("invalid", `LEAFWATCH_PORT is "${port}", which is not a port.`, {
      fix: "Give a number from 1 to 65535, or 0 for any free port.",
    });
  }
  return { host, port: Number(port) };
}
