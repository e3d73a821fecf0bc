import type { Command } from "commander";

/** Every environment variable that Leafwatch reads, for `serve --help` and the manual. */
export const SETTINGS: Record<string, string> = {
  LEAFWATCH_PORT: "The dashboard's port. The default is 7432, and 0 takes any free port.",
  LEAFWATCH_HOST: "The address to listen on. The default is 127.0.0.1. Any but loopback needs an admin.",
  LEAFWATCH_PUBLIC_URL:
    "The dashboard's address as browsers reach it, for links in alerts, cookies and OIDC. The default is the address that it listens on, with the machine's name for 0.0.0.0.",
  LEAFWATCH_TRUSTED_PROXIES:
    "The addresses or networks whose X-Forwarded-For header is believed. The default is loopback.",
  LEAFWATCH_DATA_DIR: "The folder for the private store, the key file, the demo and the lab's clusters.",
  LEAFWATCH_CACHE_DIR: "The folder for any PostgreSQL that Leafwatch fetches, and the lab's extension.",
  LEAFWATCH_PG_BIN: "The bin folder of the PostgreSQL that runs private clusters. The default is to search.",
  LEAFWATCH_DATABASE_URL:
    "A UTF8 database to use as the store, in place of a private cluster. It needs a direct connection, not a transaction pooler.",
  LEAFWATCH_SECRET_KEY:
    "The key that encrypts stored secrets, of 16 characters or more. The default is secret.key in the data folder.",
  LEAFWATCH_NEW_SECRET_KEY: "The key that `leafwatch key rotate` changes to.",
  LEAFWATCH_PASSWORD_COMMAND: "A shell command that prints a short-lived password for a watched server.",
  LEAFWATCH_PASSWORD_COMMAND_HOSTS: "Patterns for the hosts that may be sent that password.",
  LEAFWATCH_OIDC_ISSUER: "The HTTPS URL of the OIDC provider.",
  LEAFWATCH_OIDC_CLIENT_ID: "Leafwatch's client id at that provider.",
  LEAFWATCH_OIDC_CLIENT_SECRET: "Its client secret. Leave it out for a public client.",
  LEAFWATCH_OIDC_DEFAULT_ROLE:
    "The role of anyone whom the provider signs in. Without it, only users whom an admin has added get in.",
  LEAFWATCH_OIDC_TRUST_EMAIL:
    "Set it to true for a provider that sends no email_verified claim, and only if users cannot choose their own address there. An address that the provider calls unverified is still refused.",
  LEAFWATCH_ALERTS_ALLOW_LINK_LOCAL: "Set it to true to let alerts go to link-local addresses.",
  LEAFWATCH_LOG_LEVEL: "One of debug, info, warn, error and silent. The default is info.",
};

export function settingsHelp({ command }: { command: Command }): string {
  const help = command.createHelp();
  const width = Math.max(...Object.keys(SETTINGS).map((name) => name.length));
  const items = Object.entries(SETTINGS).map(([name, text]) => help.formatItem(name, width, text, help));
  return ["\nSettings, as environment variables:", ...items].join("\n");
}
