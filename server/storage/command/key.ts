import type { Command } from "commander";
import { formatCounted } from "../../platform/format/quantities.ts";
import { LOCAL_ADMIN } from "../../platform/model/access.ts";
import { readKey, readStoreSettings } from "../../platform/settings.ts";
import { withExistingStore } from "../../platform/store/home.ts";
import { example } from "../../platform/terminal/options.ts";
import { confirm } from "../../platform/terminal/prompt.ts";
import { note, print, printable, withProgress } from "../../platform/terminal/terminal.ts";
import { findLostSecrets, forgetSecrets, type LostSecrets, rotateKey } from "../store/key-change.ts";

async function keyRotate(): Promise<void> {
  const home = readStoreSettings(process.env);
  const givenKey = readKey(process.env, "LEAFWATCH_NEW_SECRET_KEY");
  const rotation = await withExistingStore(home, note, ({ store }) =>
    withProgress("Encrypting the secrets again", rotateKey(store, home, givenKey, LOCAL_ADMIN.name)),
  );
  if (!rotation) return print("The store already has that key.");
  const { oldKeyId, newKeyId, secretCount, retiredFile } = rotation;
  print(
    `Moved ${formatCounted(secretCount, "secret")} from the key ${oldKeyId} to ${newKeyId}, and signed everybody out.`,
  );
  note(
    retiredFile
      ? `Copy the new secret.key to where you keep it, and to any other machine with a worker. Earlier backups need ${retiredFile}.`
      : "Now set LEAFWATCH_SECRET_KEY to the new key, wherever Leafwatch runs. Earlier backups need the old one.",
  );
}

function describeLost({ count, servers, maintenanceLogins, channels }: LostSecrets): string {
  const owners = [
    ...servers.map((name) => `the server "${name}"`),
    ...maintenanceLogins.map((name) => `the maintenance login of "${name}"`),
    ...channels.map((name) => `the alert channel "${name}"`),
  ];
  return printable(`${formatCounted(count, "secret")}, of ${owners.join(", ")}`);
}

function keyForget({ yes }: { yes?: boolean }): Promise<void> {
  const home = readStoreSettings(process.env);
  return withExistingStore(home, note, async ({ store }) => {
    const found = await findLostSecrets(store, home);
    if (found.count === 0) return print("The key decrypts every secret, so nothing was erased.");
    if (!yes) await confirm(`This erases ${describeLost(found)}.`);
    print(`Erased ${describeLost(await forgetSecrets(store, home, LOCAL_ADMIN.name))}.`);
    note("Type them again in the dashboard, and turn the alert channels back on.");
  });
}

export function keyCommands(key: Command): void {
  key
    .description("manage the key that encrypts stored passwords")
    .addHelpText("after", example("leafwatch key rotate"));

  key
    .command("rotate")
    .description(
      "re-encrypt every secret with a generated key, or with LEAFWATCH_NEW_SECRET_KEY; stop Leafwatch first",
    )
    .addHelpText("after", example("leafwatch key rotate"))
    .action(async () => keyRotate());

  key
    .command("forget")
    .description("erase the secrets whose key is lost, and keep all other data")
    .option("--yes", "do not ask")
    .addHelpText("after", example("leafwatch key forget"))
    .action(async (options: { yes?: boolean }) => keyForget(options));
}
