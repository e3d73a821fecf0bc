import { existsSync, lstatSync, realpathSync, statSync } from "node:fs";
import { open, writeFile } from "node:fs/promises";
import { pipeline } from "node:stream/promises";
import type { Command } from "commander";
import { formatCounted, formatPercent } from "../../platform/format/quantities.ts";
import { describeError, Problem } from "../../platform/model/problem.ts";
import { readStoreSettings, typedPath } from "../../platform/settings.ts";
import { storeProblem } from "../../platform/store/failures.ts";
import { withExistingStore } from "../../platform/store/home.ts";
import { keySourceName } from "../../platform/store/key/key.ts";
import { writeDurably } from "../../platform/store/key/key-file.ts";
import { INTERRUPTED_EXIT_CODE, interruptSignal } from "../../platform/terminal/interrupt.ts";
import { example } from "../../platform/terminal/options.ts";
import { note, print, printable, showProgress } from "../../platform/terminal/terminal.ts";
import { checkArchive } from "../store/backup/archive.ts";
import type { KeyChoice } from "../store/backup/backup-key.ts";
import { dumpStore } from "../store/backup/dump.ts";
import type { Manifest, Progress } from "../store/backup/manifest.ts";
import { type Restored, requireKnownRelease, restoreStore } from "../store/backup/restore.ts";

const STANDARD_STREAM = "-";

export interface RestoreFlags extends KeyChoice {
  check?: boolean;
}

async function writeBackup(file: string, archive: AsyncIterable<Buffer>, replaces: boolean): Promise<void> {
  try {
    if (file === STANDARD_STREAM) await pipeline(archive, process.stdout, { end: false });
    else await writeDurably(file, (handle) => writeFile(handle, archive), { replaces });
  } catch (cause) {
    throw (
      storeProblem(cause) ??
      new Problem("unavailable", `The backup could not be written: ${describeError(cause)}.`, {
        fix: "Name a file in a folder that exists, that you may write to, and that has room.",
        cause,
      })
    );
  }
}

/** Where a link leads, since the backup takes the place of what is there. */
function chooseTarget(file: string, force: boolean): string {
  if (file === STANDARD_STREAM) {
    if (!process.stdout.isTTY) return file;
    throw new Problem("invalid", "A backup cannot be shown on a terminal.", { fix: "Name a file." });
  }
  const path = typedPath(file);
  if (!existsSync(path) && !isLink(path)) return path;
  if (!existsSync(path) || !statSync(path).isFile())
    throw new Problem("invalid", `${file} is not a regular file.`, {
      fix: "Name a file. To write to a pipe or a device, give - and redirect standard output.",
    });
  if (force) return realpathSync(path);
  throw new Problem("conflict", `${file} exists.`, {
    fix: "Name another file, or add --force to replace it.",
  });
}

function isLink(path: string): boolean {
  try {
    return lstatSync(path).isSymbolicLink();
  } catch {
    return false;
  }
}

async function unlessInterrupted(
  work: (signal: AbortSignal) => Promise<void>,
  outcome: string,
): Promise<number> {
  const signal = interruptSignal();
  try {
    await work(signal);
    return 0;
  } catch (error) {
    if (!signal.aborted) throw error;
    note(`Interrupted. ${outcome}`);
    return INTERRUPTED_EXIT_CODE;
  }
}

/** Gives the exit code. It needs no key, and leaves an earlier release's store as it is. */
function backup(file: string, { force = false }): Promise<number> {
  const home = readStoreSettings(process.env);
  const target = chooseTarget(file, force);
  const onProgress = ({ fraction, table }: Progress): void =>
    showProgress(`Backing up: ${formatPercent(100 * fraction, 0)}, ${table}`);
  return unlessInterrupted(async (signal) => {
    const { manifest, rowCount } = await withExistingStore(home, note, ({ store }) =>
      dumpStore(store.pool, (archive) => writeBackup(target, archive, force), { signal, onProgress }),
    );
    note(`Backed up ${formatCounted(rowCount, "row")}${file === STANDARD_STREAM ? "" : ` to ${file}`}.`);
    const { count, keyIds } = manifest.secrets;
    if (count > 0)
      note(
        `Its ${formatCounted(count, "secret needs", "secrets need")} the key ${keyIds.join(" or ")}, which is not in it. Keep a copy of ${keySourceName(home)} somewhere else.`,
      );
  }, "No backup was made.");
}

async function* readBackup(file: string, onRead: (fraction: number) => void): AsyncIterable<Buffer> {
  if (file === STANDARD_STREAM) return yield* process.stdin;
  try {
    const handle = await open(typedPath(file));
    const { size } = await handle.stat();
    const stream = handle.createReadStream();
    for await (const chunk of stream) {
      if (size > 0) onRead(stream.bytesRead / size);
      yield chunk;
    }
  } catch (cause) {
    throw new Problem("invalid", `${file} cannot be read: ${describeError(cause)}.`, {
      fix: "Name a file that `leafwatch backup` wrote.",
      cause,
    });
  }
}

function describeBackup({ takenAt, release }: Manifest): string {
  return printable(`backup of ${takenAt}, by Leafwatch ${release}`);
}

function reportRestored({ manifest, rowCount, keyAction, hasPaused }: Restored): void {
  print(`Restored ${formatCounted(rowCount, "row")} from the ${describeBackup(manifest)}.`);
  if (keyAction === "forget")
    note("Its secrets were left out: type the passwords again, and turn alert channels back on.");
  if (hasPaused)
    note(
      "All maintenance is paused, so that this copy rebuilds nothing by itself. Resume it under Rebuilds.",
    );
  note(
    "Snapshots and alerts resume at the next start. Before that, stop the Leafwatch that the backup came from.",
  );
}

/** Gives the exit code. */
async function restore(file: string, { check, keyFile, forgetSecrets }: RestoreFlags): Promise<number> {
  let [done, step] = ["", ""];
  const show = (): void => showProgress(`${check ? "Checking" : "Restoring"}: ${done}${step}`);
  const source = readBackup(file, (fraction) => {
    done = `${formatPercent(100 * fraction, 0)}, `;
    show();
  });
  function onStep(name: string): void {
    step = name;
    show();
  }
  if (check) {
    const manifest = await checkArchive(source, onStep);
    requireKnownRelease(manifest);
    print(`The ${describeBackup(manifest)}, is intact.`);
    return 0;
  }
  const home = readStoreSettings(process.env);
  const choice = { keyFile: keyFile && typedPath(keyFile), forgetSecrets };
  return unlessInterrupted(
    async (signal) =>
      reportRestored(await restoreStore(home, source, { ...choice, signal, onNote: note, onStep })),
    "Nothing was restored.",
  );
}

export function backupCommands(program: Command): void {
  program
    .command("backup")
    .description("write the whole store to one file, while Leafwatch runs; the key is not in it")
    .argument("<file>", "where to write, or - for standard output")
    .option("--force", "replace the file if it exists")
    .addHelpText("after", example("leafwatch backup leafwatch.backup.gz"))
    .action(async (file: string, options: { force?: boolean }) => {
      process.exitCode = await backup(file, options);
    });

  program
    .command("restore")
    .description("load a backup into an empty store, of any PostgreSQL major")
    .argument("<file>", "a backup, or - for standard input")
    .option("--check", "only verify that the file is intact")
    .option("--key-file <file>", "the secret.key that the backup's store had")
    .option("--forget-secrets", "leave out the passwords whose key is lost")
    .addHelpText(
      "after",
      example(
        "LEAFWATCH_DATABASE_URL=postgres://store.example.com/leafwatch leafwatch restore leafwatch.backup.gz",
      ),
    )
    .action(async (file: string, options: RestoreFlags) => {
      process.exitCode = await restore(file, options);
    });
}
