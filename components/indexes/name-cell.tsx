import clsx from "clsx";
import type { ReactNode } from "react";
import { formatBriefCoverage, formatCoverage } from "@/server/catalog/format.ts";
import { accessMethodOf } from "@/server/catalog/model/access-methods.ts";
import { formatTable } from "@/server/indexes/format.ts";
import type { WatchedIndex } from "@/server/indexes/model.ts";
import { formatCounted } from "@/server/platform/format/quantities.ts";
import { FindingBadges } from "../findings/finding-badges.tsx";
import { Link } from "../ui/link.tsx";
import { Tag } from "../ui/status.tsx";
import { Age } from "../ui/time.tsx";
import type { TableGroups } from "./table-groups.tsx";

export function SourceAndAge({
  index: { latest, unchangedAt, postponed, droppedAt },
}: {
  index: WatchedIndex;
}): ReactNode {
  const deferral = postponed ? "postponed" : unchangedAt && !droppedAt && "unchanged";
  return (
    <span className="text-muted text-xs" title={latest ? formatCoverage(latest) : undefined}>
      {latest ? (
        <>
          {formatBriefCoverage(latest)} · <Age at={latest.measuredAt} />
        </>
      ) : (
        "never measured"
      )}
      {deferral && ` · ${deferral}`}
    </span>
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
  groups?: TableGroups;
  index: WatchedIndex;
}

export function NameCell({ index, withServer, withDatabase, groups }: NameCellProps): ReactNode {
  const place = [withServer && index.serverName, withDatabase && index.database, formatTable(index)]
    .filter(Boolean)
    .join(" · ");
  const isUnderItsTable = groups?.tables.some(
    ({ table, indexes }) => table === index.table && indexes.includes(index),
  );
  const note = shortfall(index);
  const { isDefault, label } = accessMethodOf(index);
  return (
    <>
      <div className="flex flex-wrap items-center gap-x-2">
        <Link
          href={`/indexes/${index.id}`}
          title={index.name}
          className="wrap-anywhere font-medium hover:underline sm:truncate"
        >
          {index.name}
        </Link>
        {!isDefault && <Tag>{label}</Tag>}
        {index.partitionCount !== null && <Tag>{formatCounted(index.partitionCount, "partition")}</Tag>}
        {index.parent && <Tag>partition</Tag>}
        {!index.isValid && !index.findings.some(({ kind }) => kind === "invalid") && (
          <Tag warning>invalid</Tag>
        )}
        {index.droppedAt && <Tag>dropped</Tag>}
        <FindingBadges findings={index.findings} />
        {(!isUnderItsTable || index.schema === "pg_toast") && (
          <span
            title={place}
            className={clsx("truncate text-muted text-xs", withDatabase ? "basis-full" : "max-sm:basis-full")}
          >
            {place}
          </span>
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
