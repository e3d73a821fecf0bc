import {
  DATABASES_WITH_TOTALS,
  IS_COUNTED,
  SUMMED_BLOAT_BYTES,
  SUMMED_RECLAIMABLE_BYTES,
} from "../../catalog/store/database-totals.ts";
import { formatGap } from "../../findings/format.ts";
import { blindSpots, sumFindingCounts } from "../../findings/model.ts";
import {
  FINDING_STATE,
  FINDINGS_WITH_SUBJECT,
  SUBJECT_NAMES,
  WORST_FIRST,
} from "../../findings/store/findings.ts";
import type { Server } from "../../fleet/model/server.ts";
import { fleetVerdict, serverState } from "../../fleet/model/server-state.ts";
import { findServers } from "../../fleet/store/servers.ts";
import { DAY_MS } from "../../platform/model/time.ts";
import * as Prisma from "../../platform/store/prisma.ts";
import type { Queries } from "../../platform/store/store.ts";
import type { Digest } from "../model/alert.ts";

const WEEK_MS = 7 * DAY_MS;
const MOST_FINDINGS = 5;
const MOST_BLIND_SPOTS = 10;

type Totals = Pick<
  Digest,
  | "openedCount"
  | "closedCount"
  | "reclaimableBytes"
  | "totalReclaimableBytes"
  | "rebuildCount"
  | "reclaimedBytes"
>;

/** The week up to `to`, for the servers that have one of the tags, or for all. */
export async function readDigest(db: Queries, tags: string[], to: Date): Promise<Digest> {
  const from = new Date(to.getTime() - WEEK_MS);
  const servers = await findServers(db, tags.length > 0 ? { tags: { hasSome: tags } } : {});
  const clusterIds = [...new Set(servers.map(({ cluster }) => cluster.id))];
  const isOurs = Prisma.sql`d.cluster_id = ANY (${clusterIds}::int[])`;
  const [totals] = await db.$queryRaw<[Totals]>`
    SELECT * FROM (
      SELECT count(*) FILTER (WHERE e.kind = 'opened')::int AS "openedCount",
        count(*) FILTER (WHERE e.kind = 'closed')::int AS "closedCount"
      FROM finding_events e JOIN findings f ON f.id = e.finding_id JOIN databases d ON d.id = f.database_id
      WHERE e.at > ${from} AND ${isOurs}
    ) AS changes, (
      SELECT count(reclaimed_bytes)::int AS "rebuildCount", coalesce(sum(reclaimed_bytes), 0)::float8 AS "reclaimedBytes"
      FROM operations JOIN indexes i ON i.id = index_id JOIN databases d ON d.id = i.database_id
      WHERE finished_at > ${from} AND ${isOurs}
    ) AS rebuilds, (
      SELECT ${SUMMED_BLOAT_BYTES}::float8 AS "reclaimableBytes", ${SUMMED_RECLAIMABLE_BYTES}::float8 AS "totalReclaimableBytes"
      FROM ${DATABASES_WITH_TOTALS} WHERE ${IS_COUNTED} AND ${isOurs}
    ) AS space`;
  const worstFindings = await db.$queryRaw<Digest["worstFindings"]>`
    SELECT ${SUBJECT_NAMES}, f.id AS "findingId", NULL::int AS "operationId", f.diagnosis ->> 'summary' AS summary,
      f.severity::text, v.name AS "serverName"
    FROM ${FINDINGS_WITH_SUBJECT} JOIN servers v ON v.cluster_id = d.cluster_id AND v.is_scanned
    WHERE ${isOurs} AND d.is_watched AND ${FINDING_STATE} = 'open'
    ORDER BY ${WORST_FIRST} LIMIT ${MOST_FINDINGS}`;
  const clusters = [...new Map(servers.map((server) => [server.cluster.id, server])).values()];
  const isTroubled = (server: Server): boolean =>
    ["failing", "stale"].includes(serverState(server, Date.now()));
  return {
    from: from.toISOString(),
    to: to.toISOString(),
    serverCount: servers.length,
    troubledServers: servers.filter(isTroubled).map(({ name }) => name),
    notChecked: blindSpots(fleetVerdict(servers).notChecked).slice(0, MOST_BLIND_SPOTS).map(formatGap),
    findingCounts: sumFindingCounts(clusters.map(({ findingCounts }) => findingCounts)),
    ...totals,
    worstFindings,
  };
}
