import clsx from "clsx";
import type { ReactNode } from "react";
import { formatBriefCoverage, formatCoverage } from "@/server/catalog/format.ts";
import { accessMethodOf } from "@/server/catalog/model/access-methods.ts";
import { formatTable } from "@/server/indexes/format.ts";
import type { WatchedIndex, WatchedTable } from "@/server/indexes/model.ts";
import { formatCounted, formatDuration } from "@/server/platform/format/quantities.ts";
import { FindingBadges } from "../findings/finding-badges.tsx";
import { Link } from "../ui/link.tsx";
import { Tag } from "../ui/status.tsx";
import { Age } from "../ui/time.tsx";

/** Stacked, it fills a cell, and also says how long the measurement took. */
export function SourceAndAge({ index, isStacked }: { index: WatchedIndex; isStacked?: boolean }): ReactNode {
  const { latest, unchangedAt, postponed, droppedAt } = index;
  const deferral = postponed ? "postponed" : unchangedAt && !droppedAt && "unchanged";
  return (
    <span
      className={clsx("text-muted text-xs", isStacked && "block")}
      title={latest ? formatCoverage(latest) : undefined}
    >
      {latest ? (
        <>
          {formatBriefCoverage(latest)}
          {isStacked && latest.scanMs !== null && ` · ${formatDuration(latest.scanMs)}`}
          {isStacked ? <br /> : " · "}
          <Age at={latest.measuredAt} />
        </>
      ) : (
        "never measured"
      )}
      {deferral && ` · ${deferral}`}
    </span>
  );
}

export function IndexBadges({ index: { isValid, findings } }: { index: WatchedIndex }): ReactNode {
  return (
    <>
      {!isValid && !findings.some(({ kind }) => kind === "invalid") && <Tag warning>invalid</Tag>}
      <FindingBadges findings={findings} />
    </>
  );
}

/** Why it has less than its database's source would give. */
function shortfall({ skipReason, latest, bestSource, postponed, droppedAt }: WatchedIndex): string | null {
  if (droppedAt) return null;
  const isStandIn = latest?.source === "estimate" && bestSource !== "estimate" && !postponed;
  return skipReason ?? (isStandIn ? latest.caveat : null);
}

interface NameCellProps {
  withServer?: boolean;
  withDatabase?: boolean;
  tables?: WatchedTable[];
  index: WatchedIndex;
}

export function NameCell({ index, withServer, withDatabase, tables }: NameCellProps): ReactNode {
  const place = [withServer && index.serverName, withDatabase && index.database].filter(Boolean);
  const isUnderItsTable = tables?.some(
    ({ table, indexes }) => table === index.table && indexes.includes(index),
  );
  const table = formatTable(index);
  const note = shortfall(index);
  const { isDefault, label } = accessMethodOf(index);
  const hasPlace = !isUnderItsTable || index.schema === "pg_toast";
  return (
    <>
      <div className="flex flex-wrap items-center gap-x-2">
        <p className={clsx("wrap-anywhere font-medium sm:truncate", hasPlace && "basis-full")}>
          <Link href={`/indexes/${index.id}`} title={index.name} className="hover:underline">
            {index.name}
          </Link>
        </p>
        {!isDefault && <Tag>{label}</Tag>}
        {index.partitionCount !== null && <Tag>{formatCounted(index.partitionCount, "partition")}</Tag>}
        {index.parent && <Tag>partition</Tag>}
        {index.droppedAt && <Tag>dropped</Tag>}
        <IndexBadges index={index} />
        {hasPlace && (
          <p title={[...place, table].join(" · ")} className="grow basis-24 truncate text-muted text-xs">
            {place.map((part) => `${part} · `).join("")}
            <Link href={`/tables/${index.tableId}`} className="hover:text-ink hover:underline">
              {table}
            </Link>
          </p>
        )}
      </div>
      {note && (
        <p title={note} className="wrap-anywhere line-clamp-2 text-muted text-xs">
          {note}
        </p>
      )}
      <p className="text-xs lg:hidden">
        <SourceAndAge index={index} />
      </p>
    </>
  );
}
