import { redirect } from "next/navigation";
import { everyItem, read } from "@/app/backend.ts";
import { type Named, onlyNames } from "@/components/ui/named.ts";
import { existingPage } from "@/components/ui/paging.ts";
import type { Channel } from "@/server/alerts/model/channel.ts";
import type { Server } from "@/server/fleet/model/server.ts";

// What filters and forms choose from, and what to do when a URL holds a choice that is gone.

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

/** Redirects if the URL names a page beyond the last of `total` rows, or something that `found` holds as null. */
export function redirectToExisting<View extends { page: number }>(
  href: (view: View) => string,
  view: View,
  total: number,
  found: Partial<View> = {},
  pageSize?: number,
): void {
  const existing = href({ ...view, ...found, page: existingPage(view.page, total, pageSize) });
  if (existing !== href(view)) redirect(existing);
}
