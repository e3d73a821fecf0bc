import type { Server } from "@/server/fleet/model/server.ts";

export const FASTEST_MS = 1000;
export const SLOWEST_MS = 15_000;
// In a large fleet some run is nearly always active.
const MIN_MS_PER_SERVER = 100;

function intervalForMs(server: Server, nowMs: number): number {
  if (server.activeRuns.length > 0) return FASTEST_MS;
  if (server.nextSnapshotAt === null) return SLOWEST_MS;
  return Date.parse(server.nextSnapshotAt) - nowMs < SLOWEST_MS ? 2 * FASTEST_MS : SLOWEST_MS;
}

/** Fast while a run is active or about to be, and slow when nothing is expected. */
export function refreshIntervalMs(servers: Server[], nowMs: number): number {
  const wantedMs = servers.reduce(
    (fastest, server) => Math.min(fastest, intervalForMs(server, nowMs)),
    SLOWEST_MS,
  );
  return Math.max(wantedMs, Math.min(servers.length * MIN_MS_PER_SERVER, SLOWEST_MS));
}
