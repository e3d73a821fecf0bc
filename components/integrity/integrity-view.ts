import type { Server } from "@/server/fleet/model/server.ts";
import type { Coverage } from "@/server/integrity/model.ts";

/** Each node of a cluster has its own files and its own collation library, and so its own checks. */
export interface NodeCoverage {
  server: Server;
  coverage: Coverage;
}

export function integrityHref(serverId: number): string {
  return `/servers/${serverId}/integrity`;
}
