import { type AccessSettings, isLoopback } from "../platform/http/access-settings.ts";
import { Problem } from "../platform/model/problem.ts";
import type { Queries } from "../platform/store/store.ts";
import { hasAdmin } from "./store/users.ts";

/** Why other machines can reach the dashboard, or null. A proxy counts: its requests may look like local ones. */
export function exposureOf({ host, publicOrigin }: AccessSettings): string | null {
  if (!isLoopback(host)) return `LEAFWATCH_HOST is "${host}"`;
  return publicOrigin && !isLoopback(new URL(publicOrigin).hostname)
    ? `LEAFWATCH_PUBLIC_URL is ${publicOrigin}`
    : null;
}

export function isInTheClear(settings: AccessSettings): boolean {
  return exposureOf(settings) !== null && !settings.publicOrigin?.startsWith("https:");
}

export async function requireAdminIfExposed(db: Queries, settings: AccessSettings): Promise<void> {
  const exposure = exposureOf(settings);
  if (exposure === null || (await hasAdmin(db))) return;
  throw new Problem(
    "invalid",
    `${exposure}, but Leafwatch serves other machines only once it has an admin.`,
    {
      fix: "Add one with `leafwatch users add EMAIL --role admin`, and start it again.",
    },
  );
}
