import type { NameReader } from "../../platform/connections/names.ts";
import type { Session } from "../../platform/connections/session.ts";
import { numbers, sql } from "../../platform/connections/sql.ts";
import type { CatalogIndex } from "../model/listing.ts";
import type { UnindexedPartition } from "../model/structure.ts";
import { hasForeignPartition } from "./structure.ts";

/** The partition's name and the index's. OIDs stand in if that is too long or is taken. */
const FREE_NAME = sql`CASE WHEN octet_length(wish) <= 63
    AND NOT EXISTS (SELECT FROM pg_class WHERE (relname, relnamespace) = (wish::name, t.relnamespace))
  THEN wish ELSE concat_ws('_', left(t.relname, 9), t.oid, root.oid, 'idx') END`;

/** It walks pg_inherits, since pg_partition_tree would lock every partition. */
async function readPartitions(
  session: Session,
  names: NameReader,
  indexOids: number[],
): Promise<(UnindexedPartition & { rootOid: number })[]> {
  const rows = await session.read<UnindexedPartition & { rootOid: number }>(sql`
    WITH RECURSIVE tree (root, parent, member) AS (
      SELECT indexrelid, NULL::oid, indrelid FROM pg_index WHERE indexrelid = ANY (${numbers(indexOids)}::oid[])
      UNION ALL SELECT root, inhparent, inhrelid FROM tree JOIN pg_inherits ON inhparent = member
    )
    SELECT root.oid AS "rootOid", t.oid AS "tableOid", parent AS "parentTableOid", t.relkind = 'p' AS "isPartitioned",
      ${names.select(sql`quote_ident(nspname) || '.' || quote_ident(t.relname)`)} AS "quotedTable",
      ${names.select(sql`quote_ident(nspname) || '.' || quote_ident(${FREE_NAME})`)} AS "quotedName",
      t.relkind = 'p' AND ${hasForeignPartition(sql`t.oid`)} AS "hasForeignPartition"
    FROM tree JOIN pg_class root ON root.oid = tree.root JOIN pg_class t ON t.oid = member
    JOIN pg_namespace n ON n.oid = t.relnamespace, concat(t.relname, '_', root.relname) AS wish
    WHERE parent IS NOT NULL AND t.relkind <> 'f' ORDER BY t.oid`);
  return names.translate(rows, ["quotedTable", "quotedName"]);
}

/** Moves each tree's inner levels into its top index, and notes the partitions that an invalid one lacks. */
export async function foldPartitionTrees(
  session: Session,
  names: NameReader,
  indexes: CatalogIndex[],
): Promise<CatalogIndex[]> {
  const isInner = ({ isPartitioned, parentOid }: CatalogIndex): boolean =>
    isPartitioned && parentOid !== null;
  const roots = new Map<number | null, CatalogIndex>(
    indexes.filter((index) => index.isPartitioned && !isInner(index)).map((root) => [root.oid, root]),
  );
  for (const { oid, isValid, structure, parentOid } of indexes.filter(isInner))
    roots.get(parentOid)?.structure.innerIndexes.push({ oid, isValid, structure });

  const invalidOids = [...roots.values()].flatMap(({ oid, isValid }) => (isValid ? [] : oid));
  if (invalidOids.length > 0) {
    const indexed = new Set(indexes.map(({ parentOid, structure }) => `${parentOid} ${structure.tableOid}`));
    for (const { rootOid, ...partition } of await readPartitions(session, names, invalidOids))
      if (!indexed.has(`${rootOid} ${partition.tableOid}`))
        roots.get(rootOid)?.structure.unindexedPartitions.push(partition);
  }
  return indexes.filter((index) => !isInner(index));
}
