import type { Logger } from "pino";
import type { SendingSettings } from "../alerts/sending/send.ts";
import type { PasswordCommand } from "./connections/password-command.ts";
import type { Vault } from "./store/key/vault.ts";
import type { Store } from "./store/store.ts";

/** What a process that has opened the store works with. */
export interface Services {
  store: Store;
  vault: Vault;
  log: Logger;
  passwordCommand: PasswordCommand | null;
  sending: SendingSettings;
}
