import type { ReactNode } from "react";
import { formatCounted, formatNames } from "@/server/platform/format/quantities.ts";
import type { Run, SkipGroup } from "@/server/runs/model.ts";
import { Card } from "../ui/card.tsx";
import { Status, type Tone } from "../ui/status.tsx";

/** In the order shown. */
const KINDS: Record<SkipGroup["kind"], { tone: Tone; label: string }> = {
  error: { tone: "warning", label: "Error" },
  database: { tone: "warning", label: "Refused" },
  limit: { tone: "neutral", label: "Not scanned" },
  gone: { tone: "neutral", label: "Gone" },
  postponed: { tone: "neutral", label: "Postponed" },
  unchanged: { tone: "neutral", label: "Unchanged" },
};

function Groups({ groups }: { groups: SkipGroup[] }): ReactNode {
  const order = Object.keys(KINDS);
  const sorted = groups.toSorted(
    (a, b) => order.indexOf(a.kind) - order.indexOf(b.kind) || b.count - a.count,
  );
  return (
    <ul>
      {sorted.map(({ kind, reason, count, examples }) => (
        <li
          key={reason}
          className="grid gap-x-4 gap-y-1 border-t px-4 py-2.5 text-sm sm:grid-cols-[14rem_1fr]"
        >
          <div className="grid h-5 grid-cols-[7rem_1fr] items-center">
            <Status tone={KINDS[kind].tone}>{KINDS[kind].label}</Status>
            <span className="font-medium tabular-nums">
              {kind === "database"
                ? formatCounted(count, "database")
                : formatCounted(count, "index", "indexes")}
            </span>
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
  const skipped = run.skips.filter(({ kind }) => kind !== "postponed");
  const deferred = run.skips.filter(({ kind }) => kind === "postponed");
  if (run.unchangedCount > 0) {
    const reason = "No writes and no vacuum on the table since the last measurement.";
    deferred.push({ kind: "unchanged", count: run.unchangedCount, reason, examples: [] });
  }
  const named = skipped.reduce((sum, { kind, count }) => sum + (kind === "database" ? 0 : count), 0);
  return (
    <>
      {skipped.length > 0 && (
        <Card
          title="Skipped"
          description="These gave no page figures."
          footer={
            named < run.skippedCount &&
            `Not listed: ${formatCounted(run.skippedCount - named, "index", "indexes")}, skipped for other reasons.`
          }
        >
          <Groups groups={skipped} />
        </Card>
      )}
      {deferred.length > 0 && (
        <Card
          title="Deferred"
          description="These keep their last figures, and a later run comes back to them."
        >
          <Groups groups={deferred} />
        </Card>
      )}
    </>
  );
}
