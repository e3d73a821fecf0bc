import type { ReactNode } from "react";
import { formatBloat, rebuildEffect } from "@/server/catalog/format.ts";
import type { Droppable } from "@/server/indexes/model.ts";
import {
  formatBytes,
  formatCount,
  formatCounted,
  formatShare,
  UNKNOWN,
} from "@/server/platform/format/quantities.ts";
import { reclaimableOf } from "@/server/tables/format.ts";
import type { TableDetails } from "@/server/tables/model.ts";
import { Provenance } from "../indexes/provenance.tsx";
import { ReclaimableStat } from "../indexes/reclaimable.tsx";
import { Stat, Stats } from "../ui/stats.tsx";
import { Age } from "../ui/time.tsx";

function Origin({ table: { latest, unchangedAt, partitionCount } }: { table: TableDetails }): ReactNode {
  if (!latest) return "The table's size has not been measured.";
  return (
    <>
      <Provenance of={latest} />
      {unchangedAt && (
        <>
          {" "}
          Still unchanged <Age at={unchangedAt} />.
        </>
      )}
      {partitionCount !== null && ` The figures are totals of ${formatCounted(partitionCount, "partition")}.`}
    </>
  );
}

/** Why the figures may mislead. Why there are none is among what could not be checked. */
function caveatOf({ latest, skipReason }: TableDetails): string | null {
  if (!latest || latest.rebuiltBytes === null) return null;
  return [skipReason && `The last attempt to measure it gave no figures. ${skipReason}`, latest.caveat]
    .filter(Boolean)
    .join(" ");
}

export function TableFigures({ table, droppable }: { table: TableDetails; droppable: Droppable }): ReactNode {
  const { latest, indexBytes, indexCount } = table;
  const effect = rebuildEffect(latest);
  const rowCount = latest?.liveRows ?? table.rowCount;
  const rowSource =
    latest?.liveRows === null || !latest
      ? "As of the last VACUUM or ANALYZE"
      : latest.source !== "exact" && "Estimated";
  return (
    <Stats caveat={caveatOf(table)} footer={<Origin table={table} />}>
      <Stat
        label="Size"
        value={formatBytes(latest?.sizeBytes ?? null)}
        note={
          latest &&
          (latest.toastBytes > 0 ? `With ${formatBytes(latest.toastBytes)} of TOAST` : "Without its indexes")
        }
      />
      <Stat
        label="Bloat"
        term="table bloat"
        value={effect ? formatBloat(effect) : UNKNOWN}
        margin={effect?.marginBytes ? `± ${formatBytes(effect.marginBytes)}` : null}
        note={effect && `Size after rewrite: ${formatBytes(effect.rebuiltBytes)}`}
      />
      <Stat
        label="Live rows"
        value={formatCount(rowCount && Math.round(rowCount))}
        note={rowCount !== null && rowSource}
      />
      {indexCount > 0 && (
        <>
          <Stat
            label="Index size"
            value={formatBytes(indexBytes)}
            note={
              indexBytes !== null &&
              latest &&
              latest.sizeBytes > 0 &&
              `${formatShare(indexBytes, latest.sizeBytes)} of the table's size`
            }
          />
          <ReclaimableStat {...reclaimableOf(table, droppable)} />
        </>
      )}
    </Stats>
  );
}
