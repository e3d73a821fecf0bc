import { resolve } from "node:path";
import type { PasswordCommand } from "./connections/password-command.ts";
import { defaultDataDir } from "./local-postgres/data-folder.ts";
import { Problem } from "./model/problem.ts";

const MIN_KEY_LENGTH = 16;

export type Environment = Record<string, string | undefined>;

export interface StoreSettings {
  dataDir: string;
  /** Null means the private cluster in the data folder. */
  databaseUrl: string | null;
  /** Null means the key file in the data folder. */
  secretKey: string | null;
  passwordCommand?: PasswordCommand | null;
  sending?: SendingSettings;
}

/** Where the user stood: `npm run` moves to the checkout before it starts us. */
export function workingDir(env: Environment): string {
  return env.npm_package_name === "leafwatch" && env.INIT_CWD ? env.INIT_CWD : process.cwd();
}

/** A path that was typed on the command line. */
export function typedPath(path: string): string {
  return resolve(workingDir(process.env), path);
}

export function readSwitch(env: Environment, name: string): boolean {
  const written = env[name]?.trim().toLowerCase() || "false";
  if (["true", "false", "1", "0"].includes(written)) return written === "true" || written === "1";
  throw new Problem("invalid", `${name} is "${written}".`, { fix: "Write true or false." });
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
  return {
    publicUrl: url?.href.replace(/\/+$/, "") ?? null,
    allowsLinkLocal: readSwitch(env, "LEAFWATCH_ALERTS_ALLOW_LINK_LOCAL"),
  };
}

export function readKey(env: Environment, name: string): string | null {
  const key = env[name]?.trim() || null;
  if (key === null || key.length >= MIN_KEY_LENGTH) return key;
  throw new Problem("invalid", `${name} is shorter than ${MIN_KEY_LENGTH} characters.`, {
    fix: "Make one with `openssl rand -base64 32`, or unset it to keep a key in the data folder.",
  });
}

export function readStoreSettings(env: Environment): StoreSettings {
  const databaseUrl = env.LEAFWATCH_DATABASE_URL?.trim() || null;
  if (databaseUrl && !/^postgres(ql)?:\/\//.test(databaseUrl)) {
    throw new Problem("invalid", "LEAFWATCH_DATABASE_URL is not a PostgreSQL URL.", {
      fix: "Write postgres://USER:PASSWORD@HOST:PORT/DATABASE, or unset it to use a private cluster.",
    });
  }
  return {
    dataDir: resolve(workingDir(env), env.LEAFWATCH_DATA_DIR || defaultDataDir()),
    databaseUrl,
    secretKey: readKey(env, "LEAFWATCH_SECRET_KEY"),
    passwordCommand: readPasswordCommand(env),
    sending: readSendingSettings(env),
  };
}

/** What the operator of Leafwatch decides, and its users do not. */
export interface SendingSettings {
  /** Without a slash at the end. Null stands for the address that the dashboard listens on. */
  publicUrl: string | null;
  allowsLinkLocal: boolean;
}
