import { stateOfOneReading } from "../../catalog/collations.ts";
import type { CatalogIndex, CatalogTable } from "../../catalog/model/listing.ts";
import { counterWindowOf } from "../../catalog/model/table-counts.ts";
import { diagnose } from "../../findings/diagnose.ts";
import {
  countBySeverity,
  type Diagnosis,
  type FindingSubject,
  SEVERITIES,
  type Verdict,
} from "../../findings/model.ts";
import { ruleInput, tableRuleInput } from "../../findings/rule-input.ts";
import { checksumFailures } from "../../findings/rules/corruption/checksum-failures.ts";
import { outdatedVersions } from "../../findings/rules/corruption/collation-changed.ts";
import { damagedTable } from "../../findings/rules/corruption/damaged-table.ts";
import { yieldOnTables } from "../../findings/rules/corruption/precedence.ts";
import {
  type CheckResults,
  isRaised,
  type RuleContext,
  type Subject,
  type TableSubject,
} from "../../findings/rules/subject.ts";
import { diagnoseTables } from "../../findings/rules/table-bloat.ts";
import {
  checksByIndex,
  countUnchecked,
  countUncheckedTables,
  countVerified,
} from "../../findings/unchecked.ts";
import { makeVerdict } from "../../fleet/verdict.ts";
import { describeError } from "../../platform/model/problem.ts";
import { DEFAULT_THRESHOLDS, type ThresholdOverrides } from "../../thresholds/model.ts";
import type { MeasuredDatabase } from "./measure-once.ts";

/** These names are public. */
export type ScanFinding = Diagnosis & Omit<FindingSubject, "indexId">;

export interface Judgement {
  /** Worst first. */
  findings: ScanFinding[];
  verdict: Verdict;
}

function worstFirst(a: Diagnosis, b: Diagnosis): number {
  return (
    SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity) ||
    Number(b.kind === "corrupt") - Number(a.kind === "corrupt") ||
    (b.bytesAtStake ?? -1) - (a.bytesAtStake ?? -1)
  );
}

// The rules' input sets these. Added later to objects this wide, they would turn each into a hash table of 2 or 3 kB.
const JUDGED_FIELDS = {
  thresholds: DEFAULT_THRESHOLDS,
  idleMs: null,
  unscannedMs: null,
  isUnchanged: false,
  open: {},
  outlook: null,
};

const JUDGED_TABLE_FIELDS = {
  thresholds: DEFAULT_THRESHOLDS,
  open: {},
  rootOid: null,
  corruptIndex: undefined,
  rebuiltIndexBytes: 0,
};

export type IndexInput = [subjects: (CatalogIndex & Subject)[], context: RuleContext];

export function indexInput(
  { listing, standbyCount, outcomeOf, recallOf, integrityOf }: MeasuredDatabase,
  overrides: ThresholdOverrides,
): IndexInput {
  const indexes = listing.indexes.map((index) => {
    const { definition, figures, skip } = outcomeOf(index);
    return {
      integrity: integrityOf?.(index),
      definition: definition ?? listing.partitionedDefinitions.get(index.oid) ?? null,
      figures,
      skip,
      activity: index.counters?.activity ?? null,
      usage: index.counters,
      pageVisitCount: index.counters?.activity.pageVisitCount,
      lastScanAt: index.counters?.activity.lastScanAt,
      ...index,
      ...recallOf(index),
      ...JUDGED_FIELDS,
    };
  });
  const collationState =
    listing.collations && stateOfOneReading(listing.collations, listing.conditions === null);
  const window = counterWindowOf(listing);
  const tables = new Map(listing.tables.map((table) => [table.oid, table]));
  const counted = listing.tables.some(({ counters }) => counters)
    ? { tables, writes: window, scans: window }
    : null;
  return ruleInput(
    {
      ...listing,
      collationState,
      counted,
      standbyCount,
      thresholds: { ...DEFAULT_THRESHOLDS, ...overrides },
      nodes: null,
    },
    indexes,
  );
}

/** The results of the indexes that were asked for. The others still count, since one of them may cover those. */
export function diagnoseLook(
  seen: MeasuredDatabase,
  input: IndexInput,
): Map<CatalogIndex & Subject, CheckResults> {
  const askedOids = new Set(seen.chosen.map(({ index }) => index.oid));
  const results = diagnose(...input);
  for (const subject of results.keys()) if (!askedOids.has(subject.oid)) results.delete(subject);
  return results;
}

/** There are none where only some indexes were asked for. */
export function diagnoseTablesOfLook(
  seen: MeasuredDatabase,
  overrides: ThresholdOverrides,
  input: IndexInput,
): Map<TableSubject, CheckResults> {
  const { listing, chosenTables, spaceOf, skipOf } = seen;
  if (chosenTables.length === 0) return new Map();
  const thresholds = { ...DEFAULT_THRESHOLDS, ...overrides };
  const tables = listing.tables.map((table) => ({
    space: spaceOf(table),
    skip: skipOf(table),
    ...table,
    ...JUDGED_TABLE_FIELDS,
  }));
  const database = { ...listing, thresholds, database: listing.database.name };
  return diagnoseTables(...tableRuleInput(database, tables, input));
}

/** The scan of an index can meet one too, so it does not matter which tables were asked for. */
function damagedTables({ listing, damage }: MeasuredDatabase): [CatalogTable, CheckResults][] {
  return listing.tables.flatMap((table) => {
    const page = damage?.get(table.oid);
    return page ? [[table, { "damaged-table": damagedTable(table, { ...page, serverName: null }) }]] : [];
  });
}

function toFindings(subject: Omit<FindingSubject, "indexId">, results: CheckResults): ScanFinding[] {
  return Object.values(results)
    .filter(isRaised)
    .map(({ mustPersist: _, observedAt: __, ...diagnosis }) => ({ ...subject, ...diagnosis }));
}

/** The findings that need no history. */
export function judgeDatabase(
  seen: MeasuredDatabase,
  overrides: ThresholdOverrides = {},
  input: IndexInput = indexInput(seen, overrides),
): Judgement {
  const { listing, unread, failure } = seen;
  const { database } = listing;
  const results = diagnoseLook(seen, input);
  const tableResults = diagnoseTablesOfLook(seen, overrides, input);
  yieldOnTables(
    listing.tables.filter(({ oid }) => seen.damage?.has(oid)),
    results,
    tableResults,
  );
  const findings = [
    ...[...results]
      .sort(
        ([a], [b]) =>
          Number(b.isUnique) - Number(a.isUnique) || (b.figures.sizeBytes ?? 0) - (a.figures.sizeBytes ?? 0),
      )
      .flatMap(([{ schema, name, table, tableSchema }, own]) =>
        toFindings({ subjectKind: "index", database: database.name, schema, name, table, tableSchema }, own),
      ),
    ...[...tableResults, ...damagedTables(seen)].flatMap(([{ schema, name }, own]) =>
      toFindings(
        { subjectKind: "table", database: database.name, schema, name, table: name, tableSchema: schema },
        own,
      ),
    ),
    ...toFindings(
      {
        subjectKind: "database",
        database: database.name,
        schema: null,
        name: database.name,
        table: null,
        tableSchema: null,
      },
      {
        "checksum-failures": checksumFailures(
          listing.checksums ? [{ serverName: null, reading: listing.checksums }] : [],
          true,
          Date.now(),
        ),
        "collation-version": outdatedVersions(...input),
      },
    ),
  ];
  const checked = {
    name: database.name,
    problem: failure ? `The scan ended early. ${describeError(failure)}` : null,
    unread: [...unread, ...listing.unread],
    unchecked: [...countUnchecked(checksByIndex(results)), ...countUncheckedTables(tableResults)],
    verifiedCount: countVerified(results),
  };
  const verdict = makeVerdict(
    { nodes: [], databases: [checked], findingCounts: countBySeverity(findings), waitingCount: 0 },
    Date.now(),
  );
  return { findings: findings.sort(worstFirst), verdict };
}
