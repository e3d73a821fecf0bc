import type { ReactNode } from "react";
import { Card } from "@/components/ui/card.tsx";
import { Status, type Tone } from "@/components/ui/status.tsx";
import { formatCounted, formatNames } from "@/server/platform/format/quantities.ts";
import type { Run, SkipGroup, TableTally } from "@/server/runs/model.ts";
import { nounOf, PLURALS } from "./run-words.ts";

/** In the order shown. */
const KINDS: Record<SkipGroup["kind"], { tone: Tone; label: string }> = {
  error: { tone: "warning", label: "Error" },
  database: { tone: "warning", label: "Refused" },
  limit: { tone: "neutral", label: "Not scanned" },
  gone: { tone: "neutral", label: "Gone" },
  postponed: { tone: "neutral", label: "Postponed" },
  unchanged: { tone: "neutral", label: "Unchanged" },
};

/** What follows for those that were skipped, and for those that were deferred. */
const MEANINGS: Partial<Record<Run["kind"], [skipped: string, deferred: string]>> = {
  integrity: ["They were not checked.", "A later run checks them first."],
  advisor: [
    "The advice leaves them out.",
    "The advice leaves them out. Raise the server's budget to include them.",
  ],
};
const UNMEASURED = [
  "Their pages were not measured.",
  "They keep their previous figures until a later run measures them.",
];

interface Group extends SkipGroup {
  noun: keyof typeof PLURALS;
}

function groupsOf({ skips, unchangedCount }: TableTally, noun: Group["noun"]): Group[] {
  const reason = "No writes and no vacuum on the table since the last measurement.";
  const unchanged: SkipGroup = { kind: "unchanged", count: unchangedCount, reason, examples: [] };
  return [...skips, ...(unchangedCount > 0 ? [unchanged] : [])].map((group) => ({
    ...group,
    noun: group.kind === "database" ? "database" : noun,
  }));
}

function Groups({ groups }: { groups: Group[] }): ReactNode {
  const order = Object.keys(KINDS);
  const sorted = groups.toSorted(
    (a, b) => order.indexOf(a.kind) - order.indexOf(b.kind) || b.count - a.count,
  );
  return (
    <ul>
      {sorted.map(({ kind, noun, reason, count, examples }) => (
        <li
          key={`${noun} ${reason}`}
          className="grid gap-x-4 gap-y-1 border-t px-4 py-2.5 text-sm sm:grid-cols-[15rem_1fr]"
        >
          <div className="grid h-5 grid-cols-[7rem_1fr] items-center">
            <Status tone={KINDS[kind].tone}>
              {noun === "statement" && kind === "limit" ? "Not planned" : KINDS[kind].label}
            </Status>
            <span className="font-medium tabular-nums">{formatCounted(count, noun, PLURALS[noun])}</span>
          </div>
          <div className="wrap-anywhere min-w-0">
            <p>{reason}</p>
            {examples.length > 0 && (
              <p className="text-muted text-xs">{formatNames(examples, examples.length, count)}</p>
            )}
          </div>
        </li>
      ))}
    </ul>
  );
}

/** What a run left out, by reason. */
export function RunOmissions({ run }: { run: Run }): ReactNode {
  const groups = [...groupsOf(run, nounOf(run)), ...groupsOf(run.tables, "table")];
  const [ofSkipped, ofDeferred] = MEANINGS[run.kind] ?? UNMEASURED;
  const deferred = groups.filter(({ kind }) => kind === "postponed" || kind === "unchanged");
  const skipped = groups.filter((group) => !deferred.includes(group));
  const namedCount = skipped.reduce((sum, { kind, count }) => sum + (kind === "database" ? 0 : count), 0);
  const unnamedCount = run.skippedCount + run.tables.skippedCount - namedCount;
  return (
    <>
      {skipped.length > 0 && (
        <Card
          title="Skipped"
          description={ofSkipped}
          footer={
            unnamedCount > 0 &&
            `Not listed: ${run.kind === "advisor" ? formatCounted(unnamedCount, "statement") : formatCounted(unnamedCount, "index or table", "indexes or tables")}, skipped for other reasons.`
          }
        >
          <Groups groups={skipped} />
        </Card>
      )}
      {deferred.length > 0 && (
        <Card title="Deferred" description={ofDeferred}>
          <Groups groups={deferred} />
        </Card>
      )}
    </>
  );
}
