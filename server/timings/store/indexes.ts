import { accessMethodsSql } from "../../catalog/model/access-methods.ts";
import { PAGE_BYTES } from "../../platform/format/quantities.ts";
import * as Prisma from "../../platform/store/prisma.ts";
import type { Queries } from "../../platform/store/store.ts";
import type { TimedIndex } from "../model.ts";
import { SMALLEST_TIMED_BYTES, type Streamable } from "../selection.ts";

function indexesOf(serverId: number): Prisma.Sql {
  return Prisma.sql`FROM indexes i JOIN databases d ON d.id = i.database_id LEFT JOIN index_states s ON s.index_id = i.id
    WHERE d.cluster_id = (SELECT cluster_id FROM servers WHERE id = ${serverId}) AND d.is_watched AND i.dropped_at IS NULL`;
}

const BLOCK_BYTES = Prisma.sql`coalesce(d.block_bytes, ${PAGE_BYTES}::int)`;

/** As the last snapshot left it. Null until one has measured an index of the server's cluster. */
export async function readStreamable(db: Queries, serverId: number): Promise<Streamable | null> {
  // An index that was only estimated has no read path, so each goes by the others in its database.
  const [row] = await db.$queryRaw<Streamable[]>`
    WITH measured AS (
      SELECT i.id, s.size_bytes, s.measured_at, s.figures, ${BLOCK_BYTES} AS block_bytes,
        i.is_valid AND NOT i.is_partitioned AND i.access_method IN ${Prisma.raw(accessMethodsSql("isTimed"))} AS is_timed,
        coalesce(d.source = 'exact' AND bool_or(s.figures ->> 'read_path' = 'stream') OVER (PARTITION BY d.id), false) AS can_stream
      ${indexesOf(serverId)} AND s.measured_at IS NOT NULL
    )
    SELECT bool_or(can_stream) AS "canStream", max(block_bytes) AS "blockBytes",
      count(*) FILTER (WHERE is_timed AND size_bytes >= ${SMALLEST_TIMED_BYTES}::int AND NOT can_stream)::int AS "withoutExtensionCount",
      coalesce(json_agg(json_build_object('id', id, 'sizeBytes', size_bytes,
        'lastScan', json_build_object('atMs', 1000 * extract(epoch FROM measured_at),
          'indexPages', figures -> 'scanned_pages', 'tablePages', figures -> 'visited_table_pages',
          'pagesHit', figures -> 'pages_hit', 'pagesRead', figures -> 'pages_read'),
        'lastPair', (
          SELECT json_build_object('atMs', 1000 * extract(epoch FROM p.measured_at),
            'pagesHit', on_pages_hit + off_pages_hit, 'pagesRead', on_pages_read + off_pages_read)
          FROM timing_pairs p WHERE index_id = measured.id ORDER BY p.measured_at DESC LIMIT 1)
      ) ORDER BY size_bytes DESC, id) FILTER (WHERE is_timed AND size_bytes >= ${SMALLEST_TIMED_BYTES}::int AND can_stream), '[]') AS indexes
    FROM measured HAVING count(*) > 0`;
  return row ?? null;
}

interface TimedName extends Pick<TimedIndex, "indexId" | "database" | "schema" | "name"> {
  blockBytes: number;
}

/** Largest first. */
export function listTimedIndexes(db: Queries, serverId: number, limit: number): Promise<TimedName[]> {
  return db.$queryRaw`
    SELECT i.id AS "indexId", d.name AS database, i.schema_name AS schema, i.name, ${BLOCK_BYTES} AS "blockBytes"
    ${indexesOf(serverId)} AND (SELECT true FROM timing_pairs WHERE index_id = i.id LIMIT 1)
    ORDER BY s.size_bytes DESC NULLS LAST, i.id LIMIT ${limit}`;
}
