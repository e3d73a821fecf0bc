import { type Figures, NO_FIGURES } from "../catalog/model/figures.ts";
import type { JudgedTraits } from "../catalog/model/listing.ts";
import type { ThresholdOverrides, Thresholds } from "../thresholds/model.ts";
import type { RuleContext, Subject } from "./rules/subject.ts";

// Puts the rules' input together, from what `scan` has just measured or from what the worker has stored.

/** Without a store, an index has none of these. */
type IndexHistory = Pick<Subject, "idleMs" | "unscannedMs" | "isUnchanged" | "open"> & {
  overrides: ThresholdOverrides | null;
};

export interface IndexFacts
  extends JudgedTraits,
    Pick<Subject, "definition" | "skip" | "activity" | "usage">,
    Partial<IndexHistory> {
  figures: Partial<Figures> | null;
}

export interface ClusterNodes extends Pick<RuleContext, "nodeCount" | "unregisteredStandbys"> {
  hasPrimary: boolean;
}

export interface DatabaseFacts extends Pick<RuleContext, "conditions" | "blockBytes"> {
  thresholds: Thresholds;
  /** Null without a store. */
  nodes: ClusterNodes | null;
}

/** The facts themselves become the subjects, since copying a hundred thousand of them is slow. */
export function ruleInput<Facts extends IndexFacts>(
  { conditions, blockBytes, thresholds, nodes }: DatabaseFacts,
  indexes: Facts[],
): [subjects: (Facts & Subject)[], context: RuleContext] {
  const subjects = indexes.map((index) =>
    Object.assign(index, {
      figures: Object.assign({ ...NO_FIGURES }, index.figures),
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
  const { nodeCount = 1, unregisteredStandbys = 0 } = nodes ?? {};
  return [subjects, { conditions, blockBytes, hasHistory: nodes !== null, nodeCount, unregisteredStandbys }];
}
