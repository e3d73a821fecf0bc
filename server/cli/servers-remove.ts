import { chooseServer } from "../fleet/command/choose-server.ts";
import { formatLogin } from "../platform/connections/format.ts";
import { confirm } from "../platform/terminal/prompt.ts";
import { print, printable, withProgress } from "../platform/terminal/terminal.ts";
import { allServers, withExistingApi } from "../platform/terminal/with-api.ts";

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
