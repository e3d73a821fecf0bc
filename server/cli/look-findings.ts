import { diagnose } from "../analysis/findings/diagnose.ts";
import { isRaised, type Subject } from "../analysis/findings/subject.ts";
import { type Diagnosis, type Finding, SEVERITIES } from "../model/finding.ts";
import { NO_FIGURES } from "../model/measurement.ts";
import { DEFAULT_THRESHOLDS, type ThresholdOverrides } from "../model/thresholds.ts";
import type { Look } from "./look.ts";

/** These names are public. */
export type ScanFinding = Diagnosis & Pick<Finding, "database" | "schema" | "name" | "table" | "tableSchema">;

function worstFirst(a: Diagnosis, b: Diagnosis): number {
  return (
    SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity) ||
    (b.bytesAtStake ?? -1) - (a.bytesAtStake ?? -1)
  );
}

/** The findings that need no history. Indexes that were not asked for still count as the keepers of others. */
export function judgeLook(
  { listing, chosen, outcomeOf }: Look,
  overrides: ThresholdOverrides = {},
): ScanFinding[] {
  const { database, indexes, conditions, blockBytes, partitionedDefinitions } = listing;
  const asked = new Set(chosen.map(({ index }) => index));
  const thresholds = { ...DEFAULT_THRESHOLDS, ...overrides };
  const subjects = indexes.map((index) => {
    const { definition, figures } = outcomeOf(index);
    const known: Omit<Subject, keyof typeof index> = {
      definition: definition ?? partitionedDefinitions.get(index.oid) ?? null,
      figures: figures ?? NO_FIGURES,
      // A standby counts no writes.
      activity: conditions && (index.counters?.activity ?? null),
      usage: index.counters,
      ...{ idleMs: null, unscannedMs: null, isUnchanged: false, outlook: null, thresholds, open: {} },
    };
    return { ...index, ...known, isChosen: asked.has(index) };
  });
  const surroundings = { conditions, blockBytes, hasHistory: false, nodeCount: 1, unregisteredStandbys: 0 };
  return [...diagnose(subjects, surroundings)]
    .flatMap(([{ isChosen, schema, name, table, tableSchema }, verdicts]) =>
      Object.values(isChosen ? verdicts : {})
        .filter(isRaised)
        .map(({ mustPersist: _, ...diagnosis }) => ({
          database: database.name,
          schema,
          name,
          table,
          tableSchema,
          ...diagnosis,
        })),
    )
    .sort(worstFirst);
}
