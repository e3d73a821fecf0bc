import { formatCounted, formatNames } from "../../platform/format/quantities.ts";
import { FINDING_KINDS, type FindingKind } from "../model/finding.ts";
import { blindSpots, type Gap, type Verdict } from "../model/verdict.ts";

// The words of a verdict, the same on every page and in every command, report and alert.

export const CHECK_NAMES: Record<FindingKind, string> = {
  bloat: "bloat",
  "dead-entries": "dead entries",
  "dead-edge": "dead edges",
  fragmented: "fragmentation",
  unused: "use",
  duplicate: "duplicates",
  redundant: "redundancy",
  invalid: "validity",
  "gin-pending": "pending list",
};

function productGap(subject: string, reason: string): Gap {
  return { scope: "product", subject, examples: [], serverId: null, reason, isBlindSpot: false };
}

export const CORRUPTION = productGap(
  "Corruption",
  "Leafwatch does not look for it. PostgreSQL's amcheck does.",
);

export const PRODUCT_GAPS: readonly Gap[] = [
  CORRUPTION,
  productGap("System catalogs", "Leafwatch does not measure their indexes."),
];

/** "bloat and dead entries". */
export function listChecks(kinds: FindingKind[]): string {
  if (kinds.length === FINDING_KINDS.length) return "everything";
  return formatNames(
    kinds.map((kind) => CHECK_NAMES[kind]),
    kinds.length,
  );
}

/** The same, to start a sentence. */
export function formatChecks(kinds: FindingKind[]): string {
  return listChecks(kinds).replace(/^./, (first) => first.toUpperCase());
}

export function formatGapExamples({ examples }: Gap): string {
  return examples.length > 0 ? ` (${examples.join(", ")})` : "";
}

/** "Bloat of public.orders_tags: Only B-trees have a predicted size." */
export function formatGap(gap: Gap): string {
  return `${gap.subject}${formatGapExamples(gap)}: ${gap.reason}`;
}

/** The known limits in a line: "Not checked: corruption, system catalogs and 2 more." */
export function summariseLimits(notChecked: readonly Gap[]): string {
  const limits = notChecked.filter(({ isBlindSpot }) => !isBlindSpot);
  const named = limits.flatMap(({ scope, subject }) => (scope === "product" ? subject.toLowerCase() : []));
  return `Not checked: ${formatNames(named, named.length, limits.length)}.`;
}

export function formatWaiting({ waitingCount }: Verdict): string | null {
  return waitingCount > 0
    ? `${formatCounted(waitingCount, "finding is", "findings are")} waiting to open`
    : null;
}

/** The headline where no finding is open. */
export function formatQuiet(verdict: Verdict): string {
  const doubts = [
    blindSpots(verdict.notChecked).length > 0 && "not everything could be checked",
    formatWaiting(verdict),
  ];
  const told = doubts.filter(Boolean).join(", and ");
  return `No open findings${told && `, but ${told}`}.`;
}
