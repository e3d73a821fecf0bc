import { createHash } from "node:crypto";
import { readFile, rm, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Command } from "commander";
import type { Feature } from "../platform/feature.ts";
import { installExtension } from "../platform/local-postgres/extension.ts";
import { archiveExtension } from "../platform/local-postgres/extension-archive.ts";
import { errorCode, Problem } from "../platform/model/problem.ts";
import { typedPath } from "../platform/settings.ts";
import { example } from "../platform/terminal/options.ts";
import { note, print } from "../platform/terminal/terminal.ts";
import { setupScript } from "./estimate/setup-script.ts";
import { amcheckScript } from "./integrity-access.ts";
import { statementsScript } from "./statement-access.ts";

export const sources = {
  commands: sourceCommands,
} satisfies Feature;

async function extensionInstall(options: { pgConfig?: string }): Promise<void> {
  const pgConfig = options.pgConfig?.includes("/") ? typedPath(options.pgConfig) : options.pgConfig;
  const { version, libraryDir, streams } = await installExtension({ pgConfig, onProgress: note });
  print(`The leafwatch extension is installed for PostgreSQL ${version}, in ${libraryDir}.`);
  if (!streams)
    print(
      "Streaming reads need PostgreSQL 17. On this version it reads one block at a time, with the same results.",
    );
  print("As a superuser, in each database to watch: CREATE EXTENSION leafwatch;");
  print("Or, where it has an earlier version: ALTER EXTENSION leafwatch UPDATE;");
}

/** A file that is there already is left alone. */
async function save(path: string, content: Buffer): Promise<void> {
  try {
    await writeFile(path, content, { flag: "wx" });
  } catch (cause) {
    const code = errorCode(cause);
    if (code !== "EEXIST") {
      await rm(path, { force: true }).catch(() => {});
      throw new Problem("invalid", `Cannot write ${path} (${code}).`, {
        fix: "With --output, name a place in a folder that exists, has room, and can be written to.",
        cause,
      });
    }
    if (!(await readFile(path).catch(() => null))?.equals(content)) {
      throw new Problem("conflict", `${path} exists, and is not this archive.`, {
        fix: "Remove it, or name another file with --output.",
      });
    }
  }
}

async function extensionArchive({ output = "." }: { output?: string }): Promise<void> {
  const { name, content } = await archiveExtension();
  if (output === "-") {
    if (process.stdout.isTTY) {
      throw new Problem("invalid", "An archive cannot be shown on a terminal.", {
        fix: "Pipe it to a command, or name a file with --output.",
      });
    }
    process.stdout.write(content);
    return;
  }
  const place = typedPath(output);
  const isFolder = output.endsWith("/") || (await stat(place).catch(() => null))?.isDirectory();
  const path = isFolder ? join(place, name) : place;
  await save(path, content);
  note(`SHA-256: ${createHash("sha256").update(content).digest("hex")}`);
  print(path);
}

function printSetupScript({ amcheck, statements }: { amcheck?: string; statements?: string }): void {
  for (const [option, role] of Object.entries({ amcheck, statements }))
    if (role === "" || role === "public")
      throw new Problem("invalid", `--${option} needs the name of one role.`, {
        fix: "Name the role that Leafwatch logs in as.",
      });
  print(setupScript(null));
  if (amcheck !== undefined) print(amcheckScript(amcheck));
  if (statements !== undefined) print(statementsScript(statements));
}

function sourceCommands(program: Command): void {
  program
    .command("setup-script")
    .description("print the SQL that lets estimates use column statistics; run it in each watched database")
    .option("--amcheck <role>", "also create amcheck, and let this role check indexes with it")
    .option("--statements <role>", "also create pg_stat_statements, and let this role read and plan them all")
    .addHelpText("after", example("leafwatch setup-script | psql postgres://admin@db.example.com/shop"))
    .action(printSetupScript);

  const extension = program
    .command("extension")
    .description("manage the leafwatch extension's files")
    .addHelpText("after", example("leafwatch extension install"));

  extension
    .command("install")
    .description("build the extension, and install it into a PostgreSQL on this machine")
    .option("--pg-config <path>", "the pg_config of that PostgreSQL (default: the one on PATH)")
    .addHelpText(
      "after",
      example("leafwatch extension install --pg-config /usr/lib/postgresql/18/bin/pg_config"),
    )
    .action(extensionInstall);

  extension
    .command("archive")
    .description("write the extension's source as a .tar.gz, to build on a host that has no Node.js")
    .option("-o, --output <path>", "a file, a folder, or - for standard output (default: this folder)")
    .addHelpText("after", example("leafwatch extension archive --output /tmp"))
    .action(extensionArchive);
}
