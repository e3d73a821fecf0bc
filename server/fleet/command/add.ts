import type { Check, NewServer } from "../../clusters/model.ts";
import { formatLogin } from "../../platform/connections/format.ts";
import { resolveLocalConnection } from "../../platform/connections/libpq/local-connection.ts";
import type { Features } from "../../platform/feature.ts";
import { describeError, isProblem, Problem } from "../../platform/model/problem.ts";
import { workingDir } from "../../platform/settings.ts";
import { readPassword } from "../../platform/terminal/prompt.ts";
import { note, print, printable, printableCommand, withProgress } from "../../platform/terminal/terminal.ts";
import { withStore } from "../../platform/terminal/with-store.ts";
import { addServer, testServer } from "../api.ts";
import { looksLikeConnection, SETTING_READERS, withoutKeys } from "../file/cell.ts";
import type { Settings } from "../model/import.ts";
import { applySettings } from "../server-settings.ts";

const FLAGS = [
  { flag: "--schedule", option: "schedule", setting: "schedule" },
  { flag: "--max-pages", option: "maxPages", setting: "maxPagesPerRun" },
  { flag: "--max-mb-per-second", option: "maxMbPerSecond", setting: "maxMbPerSecond" },
  { flag: "--time-limit", option: "timeLimit", setting: "timeLimitSeconds" },
  { flag: "--allowed-hours", option: "allowedHours", setting: "allowedHours" },
] as const;

export interface AddOptions extends Partial<Record<(typeof FLAGS)[number]["option"], string>> {
  passwordStdin?: boolean;
  tag?: string[];
  include?: string[];
  exclude?: string[];
  paused?: boolean;
  statements?: boolean;
}

/** A name can hold a comma, so "a,b" could be one pattern or two. A JSON array says which. */
function readPatternFlags(name: "include" | "exclude", options: AddOptions): string[] | undefined {
  return options[name]?.flatMap((text) => {
    if (!/[,;]/.test(text)) return text;
    if (text.startsWith("[")) return SETTING_READERS[name](text);
    throw new Problem("invalid", `--${name}: "${text}" looks like several patterns.`, {
      fix: `Repeat --${name} for each. If it is one name, write '${JSON.stringify([text])}'.`,
    });
  });
}

function readFlags(options: AddOptions): Settings {
  const { tag: tags, paused, statements: readsStatements } = options;
  const [include, exclude] = [readPatternFlags("include", options), readPatternFlags("exclude", options)];
  const settings: Record<string, unknown> = { tags, include, exclude, paused, readsStatements };
  for (const { flag, option, setting } of FLAGS) {
    const written = options[option];
    try {
      if (written !== undefined) settings[setting] = SETTING_READERS[setting](written.trim());
    } catch (error) {
      throw new Problem("invalid", `${flag}: ${describeError(error)}`);
    }
  }
  return settings;
}

/** A password file is left to be asked later when it cannot be used, or differs from host to host. */
function whyNoPassword(lookUp: () => unknown): string {
  try {
    lookUp();
    return "The password file has different passwords for these hosts, and a server stores only one. Use --password-stdin.";
  } catch (error) {
    return describeError(error);
  }
}

async function describeServer(name: string, connectionText: string, options: AddOptions): Promise<NewServer> {
  if (looksLikeConnection(name))
    throw new Problem("invalid", "The name is a connection string.", {
      fix: "Give the name first, then the connection.",
    });
  const settings = readFlags(options);
  const { passwordFor, ...address } = await resolveLocalConnection(connectionText, workingDir(process.env));
  address.sslCertificate &&= withoutKeys(address.sslCertificate);
  address.sslRootCertificate &&= withoutKeys(address.sslRootCertificate);
  if (options.passwordStdin) settings.password = await readPassword();
  else if (passwordFor) note(`No password is stored. ${whyNoPassword(() => passwordFor(address))}`);
  try {
    return applySettings({ name, address, settings }, undefined);
  } catch (error) {
    if (!isProblem(error)) throw error;
    const flagOf = (field: string): string => FLAGS.find(({ setting }) => setting === field)?.flag ?? field;
    const causes = Object.entries(error.fields).map(([field, message]) => `${flagOf(field)}: ${message}`);
    throw new Problem("invalid", causes.join(" "));
  }
}

function checkLines({ topic, status, summary, fix, commands }: Check): string[] {
  const texts =
    topic === "statistics" && commands.length > 0
      ? ["leafwatch setup-script | psql …"]
      : commands.flatMap(printableCommand);
  const steps = texts.map((line) => `${" ".repeat(11)}${line}`);
  return [`${status.padEnd(9)}${summary} ${fix ?? ""}`.trim(), ...steps];
}

export async function serversAdd(
  features: Features,
  name: string,
  connectionText: string,
  options: AddOptions,
): Promise<void> {
  const wanted = await describeServer(name, connectionText, options);
  await withStore(features, async (call) => {
    const server = await addServer(call, wanted);
    print(printable(`Added "${server.name}" (${formatLogin(server.connection)}) as server ${server.id}.`));
    const { checks, connected } = await withProgress("Testing the connection", testServer(call, server.id));
    print(checks.flatMap(checkLines).map(printable).join("\n"));
    if (!connected) note("It cannot be reached, and stays registered.");
    else if (!server.paused)
      note("Its first snapshot is queued for `leafwatch serve` or `leafwatch worker`.");
  });
}
