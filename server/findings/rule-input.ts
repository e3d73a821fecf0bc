import { FIGURE_NAMES, type Figures, NO_FIGURES } from "../catalog/model/figures.ts";
import type { CatalogTable, JudgedTraits } from "../catalog/model/listing.ts";
import type { ThresholdOverrides, Thresholds } from "../thresholds/model.ts";
import {
  isCorrupt,
  type RuleContext,
  type Subject,
  type TableContext,
  type TableSubject,
} from "./rules/subject.ts";

// Puts the rules' input together, from what `scan` has just measured or from what the worker has stored.

/** Without a store, an index has none of these. */
type IndexHistory = Pick<Subject, "idleMs" | "unscannedMs" | "isUnchanged" | "open"> & {
  overrides: ThresholdOverrides | null;
};

export interface IndexFacts
  extends JudgedTraits,
    Pick<Subject, "definition" | "skip" | "activity" | "usage" | "integrity">,
    Partial<IndexHistory> {
  figures: Partial<Figures> | null;
}

export interface ClusterNodes extends Pick<RuleContext, "nodeCount" | "unregisteredStandbys" | "writerId"> {
  hasPrimary: boolean;
}

export interface DatabaseFacts
  extends Pick<RuleContext, "conditions" | "blockBytes" | "collationState" | "counted"> {
  thresholds: Thresholds;
  /** Null without a store. */
  nodes: ClusterNodes | null;
  /** Without a store: the standbys that the server has. Null if it would not say. */
  standbyCount?: number | null;
}

/** The facts themselves become the subjects, since copying a hundred thousand of them is slow. */
export function ruleInput<Facts extends IndexFacts>(
  { conditions, blockBytes, collationState, counted, thresholds, nodes, standbyCount = 0 }: DatabaseFacts,
  indexes: Facts[],
): [subjects: (Facts & Subject)[], context: RuleContext] {
  // Of a tiny index only the size is given, and few sizes occur.
  const bySize = new Map<number, Figures>();
  function complete(given: Partial<Figures> | null): Figures {
    if (given && FIGURE_NAMES.every((name) => name in given)) return given as Figures;
    const sizeBytes = given && Object.keys(given).length === 1 ? given.sizeBytes : null;
    if (typeof sizeBytes !== "number") return Object.assign({ ...NO_FIGURES }, given);
    const figures = bySize.get(sizeBytes) ?? { ...NO_FIGURES, sizeBytes };
    bySize.set(sizeBytes, figures);
    return figures;
  }
  const subjects = indexes.map((index) =>
    Object.assign(index, {
      figures: complete(index.figures),
      thresholds: index.overrides ? { ...thresholds, ...index.overrides } : thresholds,
      // A standby counts no writes, and standbys alone cannot show that an index is idle.
      activity: conditions && index.activity,
      idleMs: nodes?.hasPrimary ? (index.idleMs ?? null) : null,
      unscannedMs: index.unscannedMs ?? null,
      isUnchanged: index.isUnchanged ?? false,
      open: index.open ?? {},
      outlook: null,
    }),
  );
  const { nodeCount = 1, unregisteredStandbys = standbyCount, writerId = null } = nodes ?? {};
  return [
    subjects,
    {
      conditions,
      blockBytes,
      collationState,
      counted,
      hasHistory: nodes !== null,
      nodeCount,
      unregisteredStandbys,
      writerId,
    },
  ];
}

export type TableFacts = CatalogTable &
  Pick<TableSubject, "space" | "skip"> &
  Partial<Pick<TableSubject, "open">>;

/** `indexes` and `context` are what `ruleInput` gave. */
export function tableRuleInput<Facts extends TableFacts>(
  {
    thresholds,
    database,
    rewriteExtensions,
  }: Pick<DatabaseFacts, "thresholds"> & Pick<TableContext, "database" | "rewriteExtensions">,
  tables: Facts[],
  [indexes, context]: [readonly Subject[], RuleContext],
): [subjects: (Facts & TableSubject)[], context: TableContext] {
  const indexBytes = new Map<number | null, number>();
  const tableOfIndex = new Map<number | null, number>(
    indexes.map(({ oid, structure }) => [oid, structure.tableOid]),
  );
  // TimescaleDB's chunks are tied to their hypertable only through their indexes.
  const hypertables = new Map<number, number | undefined>();
  for (const { figures, activity, structure, parentOid } of indexes) {
    const sizeBytes = figures.sizeBytes ?? (activity?.indexPages ?? 0) * context.blockBytes;
    // The worker reads only the size of a tiny index.
    const bytes = sizeBytes < thresholds.tinyBytes ? sizeBytes : (figures.rebuiltBytes ?? sizeBytes);
    indexBytes.set(structure.tableOid, (indexBytes.get(structure.tableOid) ?? 0) + bytes);
    if (structure.tableKind === "chunk" && parentOid)
      hypertables.set(structure.tableOid, tableOfIndex.get(parentOid));
  }
  const corruptIndexes = new Map<number | null, string>();
  for (const { structure, parentOid } of indexes.filter(isCorrupt))
    for (const oid of [structure.tableOid, tableOfIndex.get(parentOid)])
      if (oid) corruptIndexes.set(oid, structure.quotedName);
  const subjects = tables.map((table) =>
    Object.assign(table, {
      thresholds,
      open: table.open ?? {},
      counters: context.conditions && table.counters,
      rootOid: table.parentOid ?? hypertables.get(table.oid) ?? null,
      corruptIndex: corruptIndexes.get(table.oid) ?? corruptIndexes.get(table.toastOid),
      rebuiltIndexBytes: (indexBytes.get(table.oid) ?? 0) + (indexBytes.get(table.toastOid) ?? 0),
    }),
  );
  return [subjects, { ...context, database, rewriteExtensions, indexes }];
}
