import { everyItem, read } from "@/app/backend.ts";
import { type Named, onlyNames } from "@/components/ui/named.ts";
import type { Channel } from "@/server/alerts/model/channel.ts";
import type { Server } from "@/server/fleet/model/server.ts";

// What filters and forms choose from.

export function readServers(): Promise<Server[]> {
  return read((api) => everyItem((query) => api.listServers(query)));
}

export async function readServerChoices(): Promise<{ servers: Named[]; knownTags: string[] }> {
  const servers = await readServers();
  return {
    servers: onlyNames(servers),
    knownTags: [...new Set(servers.flatMap(({ tags }) => tags))].sort(),
  };
}

export function readChannels(): Promise<Channel[]> {
  return read((api) => everyItem((query) => api.listChannels(query)));
}
