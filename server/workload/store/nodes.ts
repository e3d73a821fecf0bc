import type { ConnectionReport, NodeFacts } from "../../clusters/model.ts";
import { fromJson, toIso } from "../../platform/store/columns.ts";
import type { Queries } from "../../platform/store/store.ts";
import type { WorkloadNode } from "../model.ts";

// Which nodes of a cluster have their statements read, and what follows from that.

export interface ClusterWorkload {
  nodes: WorkloadNode[];
  scannedId: number;
  /** The node that plans. Null if none has the reading turned on. */
  advisorId: number | null;
  viewersSeeQueryText: boolean;
}

export async function readClusterWorkload(db: Queries, clusterId: number): Promise<ClusterWorkload> {
  const rows = await db.server.findMany({
    where: { clusterId },
    include: { statementReading: { omit: { reading: true } } },
    orderBy: { id: "asc" },
  });
  type Row = (typeof rows)[number];
  // Only a primary counts the writes that a suggestion is charged for.
  const fitness = ({ report, node, paused, isScanned }: Row): number =>
    8 * Number(fromJson<ConnectionReport | null>(report)?.connected !== false) +
    4 * Number(!paused) +
    2 * Number(fromJson<NodeFacts | null>(node)?.role === "primary") +
    Number(isScanned);
  // A statement's text may have come from any node that is read, or once was.
  const sources = rows.filter((row) => row.readsStatements || row.statementReading?.readAt);
  return {
    nodes: rows.map(({ id, name, readsStatements, statementReading: reading }) => ({
      ...{ serverId: id, name, isOn: readsStatements, readAt: toIso(reading?.readAt ?? null) },
      problem: readsStatements ? fromJson(reading?.problem ?? null) : null,
      evictionCount: reading?.evictionCount ?? null,
    })),
    scannedId: rows.find(({ isScanned }) => isScanned)?.id ?? 0,
    advisorId:
      rows.filter((row) => row.readsStatements).sort((a, b) => fitness(b) - fitness(a))[0]?.id ?? null,
    viewersSeeQueryText: (sources.length > 0 ? sources : rows).every((row) => row.viewersSeeQueryText),
  };
}

/** Whether the reading has been turned off or on since the cluster's suggestions were last made into findings. */
export async function areFindingsOutdated(db: Queries, clusterId: number): Promise<boolean> {
  const database = { clusterId, isWatched: true };
  const isOn = (await db.server.count({ where: { clusterId, readsStatements: true } })) > 0;
  const hasFindings =
    (await db.finding.count({ where: { database, kind: "missing-index", isOpen: true } })) > 0;
  if (!isOn || hasFindings) return isOn !== hasFindings;
  return (await db.suggestion.count({ where: { closedAt: null, table: { database } } })) > 0;
}
