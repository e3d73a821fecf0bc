import type { ReactNode } from "react";
import { Tag } from "@/components/ui/status.tsx";
import type { Column } from "@/components/ui/table.tsx";
import { Term } from "@/components/ui/term.tsx";
import { Age, Instant } from "@/components/ui/time.tsx";
import { type Finding, isSetAside } from "@/server/findings/model.ts";
import { formatTable } from "@/server/indexes/format.ts";
import { formatBytes, withUnbrokenSizes } from "@/server/platform/format/quantities.ts";

export function Suspected({ finding }: { finding: Finding }): ReactNode {
  if (!finding.isSuspected) return null;
  return (
    <span className="inline-flex items-center">
      <Tag>suspected</Tag>
      <Term name="suspected" />
    </span>
  );
}

/** The verdict, with its margin explained if it has one. */
export function Summary({ finding: { summary } }: { finding: Finding }): ReactNode {
  const [, words, index] = /^((?:It is (?:a )?)?(?:covered by|duplicate of)) (.+)\.$/is.exec(summary) ?? [];
  if (index)
    return (
      <>
        {words} <code className="text-[0.925em]">{index}</code>.
      </>
    );
  return (
    <>
      {withUnbrokenSizes(summary)}
      {summary.includes("±") && <Term name="margin" />}
    </>
  );
}

function SetAsideNote({ finding: { snoozedUntil, note } }: { finding: Finding }): ReactNode {
  return (
    <>
      {snoozedUntil ? (
        <>
          Snoozed until <Instant at={snoozedUntil} />
        </>
      ) : (
        "Dismissed"
      )}
      {note ? `: ${note}` : "."}
    </>
  );
}

/** Why a finding is not open, in words. Nothing for one that is. */
export function StateNote({ finding }: { finding: Finding }): ReactNode {
  const { state, closedAt } = finding;
  if (state === "open") return null;
  if (state === "snoozed" || state === "dismissed") return <SetAsideNote finding={finding} />;
  return (
    <>
      {closedAt ? (
        <>
          Closed <Age at={closedAt} />.
        </>
      ) : (
        "Waiting to open, because this often clears by itself. It is not counted and sends no alert unless it persists."
      )}
      {isSetAside(finding) && (
        <>
          {" "}
          <SetAsideNote finding={finding} />
        </>
      )}
    </>
  );
}

type Placed = Pick<Finding, "serverName" | "database" | "schema" | "table" | "tableSchema">;

/** Tells apart indexes or tables of one name. */
export function IndexPlace({ index }: { index: Placed }): ReactNode {
  return (
    <span className="wrap-anywhere text-muted text-xs">
      {index.serverName} · {index.database}
      {index.table !== null && ` · ${formatTable(index)}`}
    </span>
  );
}

export const RECLAIMABLE: Column<Finding> = {
  header: "Reclaimable",
  term: "reclaimable",
  numeric: true,
  cell: ({ reclaimableBytes }) =>
    reclaimableBytes === 0 ? <span className="text-muted">none</span> : formatBytes(reclaimableBytes),
};
