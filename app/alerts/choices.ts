import { everyItem, read } from "@/app/backend.ts";
import type { Named } from "@/components/alerts/alert-filters.tsx";
import type { Channel } from "@/server/model/alert-channel.ts";

// What the filters and forms of alerts choose from.

export async function readServerChoices(): Promise<{ servers: Named[]; knownTags: string[] }> {
  const servers = await read((api) => everyItem((query) => api.listServers(query)));
  return {
    servers: servers.map(({ id, name }) => ({ id, name })),
    knownTags: [...new Set(servers.flatMap(({ tags }) => tags))].sort(),
  };
}

export function readChannels(): Promise<Channel[]> {
  return read((api) => everyItem((query) => api.listChannels(query)));
}
