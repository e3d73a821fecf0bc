import * as Prisma from "../../platform/store/prisma.ts";
import type { Queries } from "../../platform/store/store.ts";
import { HISTORY_START } from "./continuity.ts";

/** For a query with an index as `i` and its row of `integrity_states` as `c`: the checks are of its present file. */
export const IS_CHECK_CURRENT = Prisma.sql`(c.file_node = i.file_node AND c.checked_at > ${HISTORY_START})`;

/** For a query with an index as `i`: an `IntegrityStatus` for each of these nodes that has checked it, or null. */
export function integrityStatuses(serverIds: number[]): Prisma.Sql {
  return Prisma.sql`(SELECT json_agg(json_build_object('serverId', c.server_id, 'corruption', c.corruption,
      'passedAt', c.passed_at, 'fullPassAt', c.full_pass_at, 'uncheckedReason', c.unchecked_reason) ORDER BY c.server_id)
    FROM integrity_states c WHERE c.index_id = i.id AND c.server_id = ANY (${serverIds}::int[]) AND ${IS_CHECK_CURRENT})`;
}

/** A copy of a corrupt file is corrupt. A pass is not carried over, since the copy lies on other storage. */
export async function carryFaultsOver(
  tx: Queries,
  indexId: number,
  fromFileNode: number,
  toFileNode: number,
): Promise<void> {
  await tx.$executeRaw`UPDATE integrity_states SET file_node = ${toFileNode}::int8
    WHERE index_id = ${indexId} AND file_node = ${fromFileNode}::int8 AND corruption IS NOT NULL`;
}
