import type { Conditions } from "../../catalog/model/horizon.ts";
import type { RewriteExtension } from "../../catalog/model/listing.ts";
import { readTableStates } from "../../catalog/store/table-states.ts";
import { findWriter } from "../../clusters/membership.ts";
import { clusterOf } from "../../clusters/store/clusters.ts";
import type { Diagnosis } from "../../findings/model.ts";
import { ruleInput, tableRuleInput } from "../../findings/rule-input.ts";
import { readSubjects } from "../../findings/store/diagnosis.ts";
import { PAGE_BYTES } from "../../platform/format/quantities.ts";
import { camelCased } from "../../platform/model/field-names.ts";
import { groupBy } from "../../platform/model/grouping.ts";
import { fromJson, toIso } from "../../platform/store/columns.ts";
import type { Database } from "../../platform/store/generated/client.ts";
import type { Queries } from "../../platform/store/store.ts";
import { inForce, type Thresholds } from "../../thresholds/model.ts";
import { readClusterThresholds } from "../../thresholds/store.ts";
import type { DatabaseFacts, PlanFinding } from "./facts.ts";

async function readFindings(db: Queries, databaseId: number): Promise<Map<string, PlanFinding[]>> {
  const rows = await db.$queryRaw<{ subject: string; state: PlanFinding["state"]; diagnosis: Diagnosis }[]>`
    SELECT coalesce('index ' || index_id, 'table ' || table_id, '') AS subject, diagnosis,
      CASE WHEN is_set_aside THEN 'set-aside' WHEN waiting_since IS NOT NULL THEN 'waiting' ELSE 'open' END AS state
    FROM findings, LATERAL (SELECT is_dismissed OR snoozed_until > now() AS is_set_aside) AS triage
    WHERE database_id = ${databaseId} AND (is_open OR waiting_since IS NOT NULL OR is_set_aside)`;
  return groupBy(
    rows.map(({ diagnosis, ...row }) => ({ ...diagnosis, ...row })),
    ({ subject }) => subject,
  );
}

/** The snapshot that follows a rebuild takes a moment. Until then, the stored bloat is that of the old file. */
async function readRebuiltSinceMeasured(db: Queries, databaseId: number): Promise<Set<number>> {
  const rows = await db.$queryRaw<{ id: number }[]>`
    SELECT i.id FROM operations o JOIN indexes i ON o.index_id IN (i.id, i.parent_id) JOIN index_states s ON s.index_id = i.id
    WHERE i.database_id = ${databaseId} AND o.kind = 'rebuild' AND o.reclaimed_bytes IS NOT NULL AND o.finished_at > s.measured_at`;
  return new Set(rows.map(({ id }) => id));
}

/** Most tables are tiny, and so are their indexes. Without a finding, such a table gives no step and no gap. */
async function readRelevantTableIds(db: Queries, databaseId: number, tinyBytes: number): Promise<number[]> {
  const rows = await db.$queryRaw<{ id: number }[]>`
    WITH found AS (SELECT index_id FROM findings WHERE database_id = ${databaseId} AND is_open)
    SELECT t.id FROM tables t LEFT JOIN table_states s ON s.table_id = t.id
    WHERE t.database_id = ${databaseId} AND t.dropped_at IS NULL
      AND (t.is_partitioned OR (s.size_bytes < ${tinyBytes}::bigint) IS NOT TRUE)
    UNION
    SELECT i.table_id FROM indexes i LEFT JOIN index_states s ON s.index_id = i.id LEFT JOIN indexes p ON p.id = i.parent_id
    WHERE i.database_id = ${databaseId} AND i.dropped_at IS NULL
      AND (i.is_partitioned OR (s.size_bytes < ${tinyBytes}::bigint) IS NOT TRUE OR coalesce(i.thresholds, p.thresholds) IS NOT NULL
        OR i.id IN (TABLE found) OR p.id IN (TABLE found))`;
  return rows.map(({ id }) => id);
}

async function readDatabase(
  db: Queries,
  database: Database,
  writerId: number | null,
  thresholds: Thresholds,
): Promise<DatabaseFacts> {
  const { id: databaseId, name, problem, wholeBytes } = database;
  const findings = await readFindings(db, databaseId);
  const rebuilt = await readRebuiltSinceMeasured(db, databaseId);
  const relevantIds = await readRelevantTableIds(db, databaseId, thresholds.tinyBytes);
  const states = await readTableStates(db, databaseId, relevantIds);
  const tableIds = new Map(
    states.flatMap(({ id, oid, toastOid }) => [[oid, id] as const, [toastOid, id] as const]),
  );
  // The findings have judged usage already, so that of no node is read.
  const stored = await readSubjects(db, {
    databaseId,
    serverIds: [],
    writerId,
    tinyBytes: 0,
    tableIds: relevantIds,
  });
  const conditions = writerId === null ? null : fromJson<Conditions | null>(database.conditions);
  const input = ruleInput(
    { conditions, blockBytes: database.blockBytes ?? PAGE_BYTES, thresholds, nodes: null },
    stored.map((index) => {
      const isOfOldFile = rebuilt.has(index.id) || (index.rebuiltAtMs ?? 0) > (index.measuredAtMs ?? 0);
      const own = findings.get(`index ${index.id}`) ?? [];
      return Object.assign(index, {
        open: own.some(({ kind }) => kind === "corrupt") ? { corrupt: "critical" as const } : {},
        figures: isOfOldFile ? null : camelCased(index.storedFigures ?? {}),
        tableId: tableIds.get(index.structure.tableOid) ?? null,
        findings: own,
      });
    }),
  );
  const rewriteExtensions = database.rewriteExtensions as RewriteExtension[];
  const [tables, context] = tableRuleInput(
    { thresholds, database: name, rewriteExtensions },
    states.map((table) => Object.assign(table, { findings: findings.get(`table ${table.id}`) ?? [] })),
    input,
  );
  return {
    ...{ name, problem, context, tables, indexes: input[0], listedAt: toIso(database.listedAt) },
    wholeBytes: wholeBytes === null ? null : Number(wholeBytes),
  };
}

/** Of the watched databases of a server's cluster. */
export async function readDatabaseFacts(db: Queries, serverId: number): Promise<DatabaseFacts[]> {
  const cluster = await clusterOf(db, serverId);
  if (!cluster) return [];
  const writerId = findWriter(cluster.members, cluster.systemIdentifier)?.serverId ?? null;
  const thresholds = inForce(await readClusterThresholds(db, cluster.id));
  const where = { clusterId: cluster.id, isWatched: true, droppedAt: null };
  const facts: DatabaseFacts[] = [];
  for (const database of await db.database.findMany({ where, orderBy: { name: "asc" } }))
    facts.push(await readDatabase(db, database, writerId, thresholds));
  return facts;
}
