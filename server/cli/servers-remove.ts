import { formatLogin } from "../format/address.ts";
import { Problem } from "../model/problem.ts";
import type { Server } from "../model/server.ts";
import { chooseServer } from "./choose-server.ts";
import { ask } from "./prompt.ts";
import { print, printable, withProgress } from "./terminal.ts";
import { allServers, withApi } from "./with-api.ts";

async function confirm(server: Server, loss: string): Promise<void> {
  const warning = `Removing "${server.name}" (${formatLogin(server.connection)}) deletes ${loss}.`;
  if (!process.stdin.isTTY) throw new Problem("invalid", warning, { fix: "Add --yes to go ahead." });
  const answer = await ask(`${warning} Go ahead? [y/N] `);
  if (!/^y(es)?$/i.test(answer.trim())) throw new Problem("invalid", "Nothing was changed.");
}

export function serversRemove(wanted: string, { yes }: { yes?: boolean }): Promise<void> {
  return withApi(async (api) => {
    const server = chooseServer(await allServers(api), wanted);
    const loss =
      server.cluster.members.length > 1
        ? "its runs and usage; the rest of its cluster keeps the history"
        : "all its history";
    if (!yes) await confirm(server, loss);
    await withProgress(`Removing ${server.name}`, api.removeServer(server.id));
    print(printable(`Removed "${server.name}" and ${loss}.`));
  });
}
