import type { Queries } from "../../platform/store/store.ts";
import type { ChecksumReading } from "../model/checksums.ts";

export function readChecksums(
  db: Queries,
  databaseId: number,
  serverIds: number[],
): Promise<{ serverName: string; reading: ChecksumReading }[]> {
  return db.$queryRaw`
    SELECT v.name AS "serverName", r.checksums AS reading FROM node_readings r JOIN servers v ON v.id = r.server_id
    WHERE r.database_id = ${databaseId} AND v.id = ANY (${serverIds}::int[]) AND r.checksums IS NOT NULL ORDER BY v.id`;
}

/** A reset of the statistics mends no page, so the time of the last failure outlives it. */
export async function saveChecksums(
  tx: Queries,
  databaseId: number,
  serverId: number,
  { own, shared }: ChecksumReading,
): Promise<void> {
  const [last] = await readChecksums(tx, databaseId, [serverId]);
  const reading: ChecksumReading = {
    own: { ...own, lastAt: own.lastAt ?? last?.reading.own.lastAt ?? null },
    shared: { ...shared, lastAt: shared.lastAt ?? last?.reading.shared.lastAt ?? null },
  };
  await tx.$executeRaw`UPDATE node_readings SET checksums = ${JSON.stringify(reading)}::jsonb
    WHERE database_id = ${databaseId} AND server_id = ${serverId}`;
}
