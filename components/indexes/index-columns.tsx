import clsx from "clsx";
import type { ReactNode } from "react";
import type { Column } from "@/components/ui/table.tsx";
import { Caveat } from "@/components/ui/term.tsx";
import { formatBloatBytes, rebuildEffect } from "@/server/catalog/format.ts";
import { accessMethodOf } from "@/server/catalog/model/access-methods.ts";
import { formatEntriesWritten } from "@/server/indexes/format.ts";
import type { WatchedIndex } from "@/server/indexes/model.ts";
import { formatBytes, formatCount, formatShare, UNKNOWN } from "@/server/platform/format/quantities.ts";
import { lastUsed } from "./last-used.tsx";

// The columns that a server's list and a table's list share.

export function BloatCell({
  latest,
  caveat,
}: {
  latest: Parameters<typeof rebuildEffect>[0];
  caveat?: string | null;
}): ReactNode {
  const effect = rebuildEffect(latest);
  const isBloated = effect?.kind === "shrinks";
  return (
    <div className="flex items-center justify-end">
      {caveat && <Caveat text={caveat} />}
      <div className={clsx(!isBloated && "text-muted")}>
        <span className={clsx(isBloated && "font-medium")}>
          {effect ? formatBloatBytes(effect) : UNKNOWN}
        </span>
        {isBloated && ` (${formatShare(effect.changeBytes, effect.sizeBytes)})`}
        <Margin text={effect?.marginBytes ? `± ${formatBytes(effect.marginBytes)}` : null} />
      </div>
    </div>
  );
}

/** Below its figure, since the table has no width to spare. */
export function Margin({ text }: { text: string | null }): ReactNode {
  return text && <span className="block text-muted text-xs"> {text}</span>;
}

export const NOT_APPLICABLE = (
  <span className="text-muted" title="This kind of index does not have this figure">
    n/a
  </span>
);

function bloat(index: WatchedIndex): ReactNode {
  if (index.droppedAt) return null;
  return accessMethodOf(index).isPredicted ? (
    <BloatCell latest={index.latest} caveat={index.latest?.caveat} />
  ) : (
    NOT_APPLICABLE
  );
}

export const BLOAT: Column<WatchedIndex> = { header: "Bloat", term: "bloat", numeric: true, cell: bloat };

export const SIZE: Column<WatchedIndex> = {
  header: "Size",
  numeric: true,
  from: "sm",
  cell: ({ latest }) => formatBytes(latest?.sizeBytes ?? null),
};

export const SCANS: Column<WatchedIndex> = {
  header: "Index scans",
  term: "index scans",
  numeric: true,
  from: "sm",
  cell: ({ usage }) => formatCount(usage?.scanCount ?? null),
};

export const ENTRIES_WRITTEN: Column<WatchedIndex> = {
  header: "Entries written",
  term: "entries written",
  numeric: true,
  from: "md",
  cell: ({ usage }) => formatEntriesWritten(usage),
};

export const LAST_USED: Column<WatchedIndex> = {
  header: "Last used",
  term: "last used",
  numeric: true,
  from: "md",
  cell: lastUsed,
};
