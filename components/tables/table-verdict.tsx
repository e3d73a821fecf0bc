import type { ReactNode } from "react";
import { blindSpots, type Finding } from "@/server/findings/model.ts";
import type { Server } from "@/server/fleet/model/server.ts";
import { nodeProblem } from "@/server/fleet/model/server-state.ts";
import { formatCounted, formatNames } from "@/server/platform/format/quantities.ts";
import type { Page } from "@/server/platform/model/paging.ts";
import type { TableDetails } from "@/server/tables/model.ts";
import { StartWith } from "../fleet/start-with.tsx";
import { Instant } from "../ui/time.tsx";
import { Verdict } from "../ui/verdict.tsx";

export interface TableVerdictProps {
  table: TableDetails;
  server: Server;
  /** About the table, its partitions and their indexes. Worst first. */
  open: Page<Finding>;
  /** Those that are waiting, snoozed or dismissed. */
  heldBack: Finding[];
  nowMs: number;
}

function describeDoubts({ table, heldBack }: TableVerdictProps): string {
  const unchecked = table.indexes.filter(({ checks }) => blindSpots(checks.notChecked).length > 0);
  const names = formatNames(
    unchecked.map(({ name }) => name),
    3,
  );
  return [
    heldBack.length > 0 &&
      `${formatCounted(heldBack.length, "finding is", "findings are")} waiting, snoozed or dismissed.`,
    names && `Some checks could not be made on ${names}.`,
    "Not checked: corruption, and bloat of the table itself.",
  ]
    .filter(Boolean)
    .join(" ");
}

export function TableVerdict(props: TableVerdictProps): ReactNode {
  const { table, server, open, nowMs } = props;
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
  const [worst] = open.items;
  const asOf = nodeProblem(server, nowMs)?.isBlindSpot ? ", as of its last figures" : "";
  const headline = worst ? (
    <>
      {formatCounted(open.total, "open finding")}. <StartWith finding={worst} />
    </>
  ) : (
    `No open findings${asOf}.`
  );
  return <Verdict headline={headline}>{describeDoubts(props)}</Verdict>;
}
