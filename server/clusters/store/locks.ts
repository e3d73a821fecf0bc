import type { Queries } from "../../platform/store/store.ts";
import type { NodeFacts } from "../model.ts";

/** The identifiers that a server has just reported. Each is null if it was known already. */
interface Contact {
  nodeKey: string | null;
  systemIdentifier: string | null;
}

/** The servers' clusters, those that `contact` may bring them together with, and all that share a node with any. */
async function relatedClusterIds(tx: Queries, serverIds: number[], contact: Contact): Promise<number[]> {
  const rows = await tx.$queryRaw<{ id: number }[]>`
    WITH RECURSIVE related (id) AS (
      SELECT cluster_id FROM servers WHERE id = ANY (${serverIds}::int[]) OR node_key = ${contact.nodeKey}
      UNION
      SELECT id FROM clusters WHERE system_identifier = ${contact.systemIdentifier}
      UNION
      SELECT other.cluster_id FROM related JOIN servers own ON own.cluster_id = related.id, LATERAL (
        SELECT cluster_id FROM servers WHERE node_key = own.node_key OR address = own.address
      ) AS other
    )
    SELECT id FROM related`;
  return rows.map(({ id }) => id);
}

async function lockRelated(tx: Queries, serverIds: number[], contact: Contact): Promise<void> {
  await tx.$executeRaw`SAVEPOINT clusters`;
  let ids = await relatedClusterIds(tx, serverIds, contact);
  for (;;) {
    const locked = new Set(ids);
    await tx.$executeRaw`SELECT FROM clusters WHERE id = ANY (${ids}::int[]) ORDER BY id FOR NO KEY UPDATE`;
    ids = await relatedClusterIds(tx, serverIds, contact);
    if (ids.every((id) => locked.has(id))) break;
    // Another cluster joined them while we waited. Start again, since locking out of order could deadlock.
    await tx.$executeRaw`ROLLBACK TO clusters`;
  }
  await tx.$executeRaw`RELEASE clusters`;
}

/**
 * Guards the membership, the outage state and the operations of these servers, until the transaction ends. It covers
 * servers of the same cluster or node, and no others. Take it before any other lock.
 */
export function lockClusters(tx: Queries, ...serverIds: number[]): Promise<void> {
  return lockRelated(tx, serverIds, { nodeKey: null, systemIdentifier: null });
}

/** The same, and also the clusters that the server may turn out to belong with, given what it has just said. */
export async function lockClustersForContact(tx: Queries, serverId: number, node: NodeFacts): Promise<void> {
  const known = await tx.server.findUnique({
    where: { id: serverId },
    select: { node: true, nodeKey: true },
  });
  const contact = {
    systemIdentifier: known?.node ? null : node.systemIdentifier,
    nodeKey: known?.nodeKey === node.startedAt ? null : node.startedAt,
  };
  // Two servers that report the same identifier at once share no row yet, so they queue on an advisory lock.
  for (const news of [contact.systemIdentifier, contact.nodeKey])
    if (news !== null)
      await tx.$executeRaw`SELECT pg_advisory_xact_lock(hashtext('leafwatch contact'), hashtext(${news}))`;
  await lockRelated(tx, [serverId], contact);
}

/** One import at a time, so that two do not add the same name. Nothing else waits for this. */
export async function lockImports(tx: Queries): Promise<void> {
  await tx.$executeRaw`SELECT pg_advisory_xact_lock(hashtext('leafwatch imports'))`;
}
