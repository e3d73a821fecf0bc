import { NO_FIGURES } from "../../catalog/model/figures.ts";
import { diagnose } from "../../findings/diagnose.ts";
import { type Diagnosis, type Finding, SEVERITIES, type Severity } from "../../findings/model/finding.ts";
import type { Verdict } from "../../findings/model/verdict.ts";
import { isRaised, type Subject } from "../../findings/rules/subject.ts";
import { checksByIndex, countUnchecked } from "../../findings/unchecked.ts";
import { makeVerdict } from "../../fleet/verdict.ts";
import { describeError } from "../../platform/model/problem.ts";
import { DEFAULT_THRESHOLDS, type ThresholdOverrides } from "../../thresholds/model.ts";
import type { Look } from "./look.ts";

/** These names are public. */
export type ScanFinding = Diagnosis & Pick<Finding, "database" | "schema" | "name" | "table" | "tableSchema">;

export interface Judgement {
  /** Worst first. */
  findings: ScanFinding[];
  verdict: Verdict;
}

function worstFirst(a: Diagnosis, b: Diagnosis): number {
  return (
    SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity) ||
    (b.bytesAtStake ?? -1) - (a.bytesAtStake ?? -1)
  );
}

/** The findings that need no history. Indexes that were not asked for still count as the keepers of others. */
export function judgeLook(
  { listing, unread, chosen, outcomeOf, failure }: Look,
  overrides: ThresholdOverrides = {},
): Judgement {
  const { database, indexes, conditions, blockBytes, partitionedDefinitions } = listing;
  const asked = new Set(chosen.map(({ index }) => index));
  const thresholds = { ...DEFAULT_THRESHOLDS, ...overrides };
  const subjects = indexes.map((index) => {
    const { definition, figures, skip } = outcomeOf(index);
    const known: Omit<Subject, keyof typeof index> = {
      definition: definition ?? partitionedDefinitions.get(index.oid) ?? null,
      figures: figures ?? NO_FIGURES,
      skip,
      // A standby counts no writes.
      activity: conditions && (index.counters?.activity ?? null),
      usage: index.counters,
      ...{ idleMs: null, unscannedMs: null, isUnchanged: false, outlook: null, thresholds, open: {} },
    };
    return { ...index, ...known, isChosen: asked.has(index) };
  });
  const surroundings = { conditions, blockBytes, hasHistory: false, nodeCount: 1, unregisteredStandbys: 0 };
  const results = new Map([...diagnose(subjects, surroundings)].filter(([{ isChosen }]) => isChosen));
  const findings = [...results].flatMap(([{ schema, name, table, tableSchema }, own]) =>
    Object.values(own)
      .filter(isRaised)
      .map(({ mustPersist: _, ...diagnosis }) => ({
        database: database.name,
        schema,
        name,
        table,
        tableSchema,
        ...diagnosis,
      })),
  );
  const count = (severity: Severity): number =>
    findings.filter((finding) => finding.severity === severity).length;
  const findingCounts = { critical: count("critical"), warning: count("warning"), info: count("info") };
  const checked = {
    name: database.name,
    problem: failure ? `The scan ended early. ${describeError(failure)}` : null,
    unread: [...unread, ...listing.unread],
    unchecked: countUnchecked(checksByIndex(results)),
  };
  const verdict = makeVerdict(
    { nodes: [], databases: [checked], findingCounts, waitingCount: 0 },
    Date.now(),
  );
  return { findings: findings.sort(worstFirst), verdict };
}
