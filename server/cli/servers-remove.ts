import { formatLogin } from "../format/address.ts";
import { chooseServer } from "./choose-server.ts";
import { confirm } from "./prompt.ts";
import { print, printable, withProgress } from "./terminal.ts";
import { allServers, withExistingApi } from "./with-api.ts";

export function serversRemove(wanted: string, { yes }: { yes?: boolean }): Promise<void> {
  return withExistingApi(async (api) => {
    const server = chooseServer(await allServers(api), wanted);
    const loss =
      server.cluster.members.length > 1
        ? "its runs and usage; the rest of its cluster keeps the history"
        : "all its history";
    if (!yes) await confirm(`Removing "${server.name}" (${formatLogin(server.connection)}) deletes ${loss}.`);
    await withProgress(`Removing ${server.name}`, api.removeServer(server.id));
    print(printable(`Removed "${server.name}" and ${loss}.`));
  });
}
