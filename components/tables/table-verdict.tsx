import type { ReactNode } from "react";
import { formatChangeOfSize, rebuildEffect } from "@/server/catalog/format.ts";
import { formatQuiet } from "@/server/findings/format.ts";
import type { Finding } from "@/server/findings/model.ts";
import type { Server } from "@/server/fleet/model/server.ts";
import { nodeProblem } from "@/server/fleet/model/server-state.ts";
import { formatCounted, withUnbrokenSizes } from "@/server/platform/format/quantities.ts";
import { tableGaps, whyBloatIsUnknown } from "@/server/tables/format.ts";
import type { TableDetails } from "@/server/tables/model.ts";
import { FindingCard } from "../findings/finding-card.tsx";
import { BlindSpots, KnownLimits } from "../findings/not-checked.tsx";
import { StartWith } from "../fleet/start-with.tsx";
import { Fold } from "../ui/fold.tsx";
import { Instant } from "../ui/time.tsx";
import { Verdict } from "../ui/verdict.tsx";

export const MOST_FINDINGS = 200;

export interface TableVerdictProps {
  table: TableDetails;
  server: Server;
  /** The first `MOST_FINDINGS` about the table, its partitions and their indexes. Worst first, and closed ones last. */
  findings: Finding[];
  nowMs: number;
}

function describeBloat(table: TableDetails): string | null {
  if (table.bloatNotChecked?.isBlindSpot) return null;
  const unknown = table.bloatNotChecked?.reason ?? whyBloatIsUnknown(table);
  if (unknown !== null) return `The table itself was not checked for bloat. ${unknown}`;
  const effect = rebuildEffect(table.latest);
  if (!effect || effect.sizeBytes === 0) return "The table is empty.";
  if (effect.kind === "shrinks")
    return withUnbrokenSizes(`A rewrite of the table would reclaim ${formatChangeOfSize(effect)}.`);
  return effect.kind === "unclear"
    ? "The table's bloat is within its margin of error."
    : "No bloat was found in the table itself.";
}

function Headline({ table, server, findings, nowMs }: TableVerdictProps): ReactNode {
  const open = findings.filter(({ state }) => state === "open");
  if (open[0]) {
    const isCutOff = findings.length === MOST_FINDINGS && findings.at(-1)?.state !== "closed";
    return (
      <>
        {isCutOff && "At least "}
        {formatCounted(open.length, "open finding")}. <StartWith finding={open[0]} />
      </>
    );
  }
  const waitingCount = findings.filter(({ state }) => state === "waiting").length;
  const asOf = nodeProblem(server, nowMs)?.isBlindSpot
    ? "No open findings as of its last figures"
    : undefined;
  return formatQuiet({ ...server.verdict, notChecked: tableGaps(table), waitingCount }, asOf);
}

/** An open finding about the table itself is its verdict, in full. Those about its indexes are in their list. */
export function TableVerdict(props: TableVerdictProps): ReactNode {
  const { table, findings, nowMs } = props;
  if (table.droppedAt) {
    return (
      <Verdict headline="This table has been dropped.">
        A snapshot found it gone at <Instant at={table.droppedAt} />.
      </Verdict>
    );
  }
  if (!table.isWatched) {
    return (
      <Verdict headline="Its database is no longer watched.">
        The server's settings exclude {table.database}, or another server watches it. These are the last
        figures.
      </Verdict>
    );
  }
  const isOwn = ({ subjectKind, tableId }: Finding): boolean =>
    subjectKind === "table" && tableId === table.id;
  const open = findings.filter(({ state }) => state === "open");
  const heldBack = findings.filter(({ state }) => state !== "open" && state !== "closed");
  const card = (finding: Finding): ReactNode => (
    <FindingCard key={finding.id} finding={finding} nowMs={nowMs} showsIndex={!isOwn(finding)} />
  );
  const own = open.filter(isOwn).map(card);
  const gaps = tableGaps(table);
  return (
    <div className="flex flex-col gap-2">
      {open[0] && isOwn(open[0]) ? (
        <section aria-label="Verdict" className="flex flex-col gap-2">
          {own}
        </section>
      ) : (
        <>
          <Verdict headline={<Headline {...props} />}>{own.length === 0 && describeBloat(table)}</Verdict>
          {own}
        </>
      )}
      <BlindSpots gaps={gaps} />
      {heldBack.length > 0 && (
        <Fold
          label={`${formatCounted(heldBack.length, "finding is", "findings are")} waiting, snoozed or dismissed.`}
        >
          {heldBack.map(card)}
        </Fold>
      )}
      <KnownLimits gaps={gaps} />
    </div>
  );
}
