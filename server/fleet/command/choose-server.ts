import { Problem } from "../../platform/model/problem.ts";
import type { Server } from "../model/server.ts";

/** By name, or else by id. */
export function chooseServer(servers: Server[], wanted: string): Server {
  const server =
    servers.find(({ name }) => name === wanted) ?? servers.find(({ id }) => String(id) === wanted);
  if (server) return server;
  const names = servers.slice(0, 10).map(({ name }) => `"${name}"`);
  // The text is not repeated: it may be a connection string.
  throw new Problem("not-found", "No registered server has that name or id.", {
    fix:
      servers.length === 0
        ? "Add one with `leafwatch servers add`."
        : `Choose from ${names.join(", ")}${servers.length > names.length ? " and others" : ""}.`,
  });
}
