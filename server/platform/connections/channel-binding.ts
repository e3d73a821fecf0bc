import type pg from "pg";
import { Problem } from "../model/problem.ts";

/**
 * node-postgres binds when it can, but cannot insist. Call this before connecting: these listeners then run
 * ahead of its own, and hang up before a password is sent in any other way.
 */
export function requireChannelBinding({ connection }: pg.Client, usesTls: boolean): void {
  let isBound = false;
  const refuse = (): void => {
    const problem = new Problem(
      "unavailable",
      "Channel binding is required, and this login would go without it.",
      {
        fix: "It needs TLS, and scram-sha-256 in pg_hba.conf. Otherwise choose channel_binding=prefer.",
      },
    );
    connection.emit("error", problem);
    connection.stream.destroy();
  };
  connection.on("authenticationCleartextPassword", refuse);
  connection.on("authenticationMD5Password", refuse);
  connection.on("authenticationSASL", ({ mechanisms }: { mechanisms: string[] }) => {
    if (!usesTls || !mechanisms.includes("SCRAM-SHA-256-PLUS")) refuse();
  });
  // node-postgres fails the login itself if the server's proof in this message is wrong.
  connection.on("authenticationSASLFinal", () => {
    isBound = true;
  });
  connection.once("readyForQuery", () => {
    if (!isBound) refuse();
  });
}
