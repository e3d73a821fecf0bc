import type { Command } from "commander";
import { example } from "../../platform/terminal/options.ts";
import { backup, type RestoreFlags, restore } from "./backup.ts";
import { keyForget, keyRotate } from "./key.ts";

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
    .option("--check", "only test that the file is whole")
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

export function keyCommands(key: Command): void {
  key
    .description("manage the key that encrypts stored passwords")
    .addHelpText("after", example("leafwatch key rotate"));

  key
    .command("rotate")
    .description(
      "encrypt every secret with a new key, which is made or is LEAFWATCH_NEW_SECRET_KEY; stop Leafwatch first",
    )
    .addHelpText("after", example("leafwatch key rotate"))
    .action(async () => keyRotate());

  key
    .command("forget")
    .description("erase the secrets whose key is lost for good, and keep all else")
    .option("--yes", "do not ask")
    .addHelpText("after", example("leafwatch key forget"))
    .action(async (options: { yes?: boolean }) => keyForget(options));
}
