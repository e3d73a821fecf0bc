import type { ReactNode } from "react";
import { ExportMenu } from "@/components/exports/export-menu.tsx";
import { indexView } from "@/components/indexes/index-view.ts";
import { Card } from "@/components/ui/card.tsx";
import { Link } from "@/components/ui/link.tsx";
import { Pager } from "@/components/ui/pager.tsx";
import { pageOf, pageParameter } from "@/components/ui/paging.ts";
import { Status } from "@/components/ui/status.tsx";
import { type Column, Table } from "@/components/ui/table.tsx";
import { Age } from "@/components/ui/time.tsx";
import { defineView } from "@/components/ui/view.ts";
import { formatServerSource } from "@/server/catalog/format.ts";
import { hasIndexes, isRefused, type WatchedDatabase } from "@/server/catalog/model/listing.ts";
import { formatBytes, formatCount, formatShare, UNKNOWN } from "@/server/platform/format/quantities.ts";

const DATABASES_PER_PAGE = 20;

export const databaseView = defineView({ page: pageParameter });

function DatabaseName({ database, path }: { database: WatchedDatabase; path: string }): ReactNode {
  const { name } = database;
  return (
    <div className="wrap-anywhere">
      {hasIndexes(database) ? (
        <Link href={`${indexView.href(path, { database: name })}#indexes`} className="link font-medium">
          {name}
        </Link>
      ) : (
        name
      )}
      {isRefused(database) && <p className="text-muted text-xs">{database.problem}</p>}
    </div>
  );
}

function source(database: WatchedDatabase): ReactNode {
  if (database.watchedThrough) return <Status tone="neutral">Through {database.watchedThrough.name}</Status>;
  if (!database.isWatched) return <Status tone="neutral">Excluded</Status>;
  if (isRefused(database)) return <Status tone="warning">Refused</Status>;
  return database.source === null ? UNKNOWN : formatServerSource(database.source);
}

function figure(header: string, cell: (database: WatchedDatabase) => ReactNode): Column<WatchedDatabase> {
  return { header, numeric: true, from: "sm", cell: (database) => database.isWatched && cell(database) };
}

function reclaimable({
  indexCount,
  tableCount,
  totalReclaimableBytes: bytes,
  databaseBytes,
}: WatchedDatabase): ReactNode {
  if (indexCount === 0 && tableCount === 0) return null;
  return bytes && databaseBytes
    ? `${formatBytes(bytes)} (${formatShare(bytes, databaseBytes)})`
    : formatBytes(bytes);
}

export function DatabaseList({
  serverId,
  databases,
  page,
}: {
  serverId: number;
  databases: WatchedDatabase[];
  page: number;
}): ReactNode {
  const shown = pageOf(databases, page, DATABASES_PER_PAGE);
  const path = `/servers/${serverId}`;
  const columns: Column<WatchedDatabase>[] = [
    { header: "Database", fill: true, cell: (database) => <DatabaseName {...{ database, path }} /> },
    { header: "Source", term: "source", cell: source },
    { ...figure("Size", ({ databaseBytes }) => formatBytes(databaseBytes)), from: undefined },
    { ...figure("Reclaimable", reclaimable), term: "reclaimable" },
    {
      ...figure("Table size", ({ tableCount, tableBytes }) => tableCount !== 0 && formatBytes(tableBytes)),
      from: "lg",
    },
    {
      ...figure("Index size", ({ indexCount, sizeBytes }) => indexCount !== 0 && formatBytes(sizeBytes)),
      from: "lg",
    },
    figure("Indexes", ({ indexCount }) => formatCount(indexCount)),
    {
      ...figure("Listed", ({ listedAt }) => (listedAt ? <Age at={listedAt} /> : "never")),
      from: "md",
    },
  ];
  const watchedCount = databases.filter(({ isWatched }) => isWatched).length;
  return (
    <Card
      id="databases"
      title="Databases"
      description={
        databases.length > 0 &&
        `${formatCount(watchedCount)} of ${formatCount(databases.length)} watched. Each is measured by the best source that the role may use there.`
      }
      actions={databases.length > 0 && <ExportMenu label="Every database" path={`${path}/databases`} />}
    >
      <Table
        label="Databases"
        columns={columns}
        rows={shown.items}
        rowKey={({ name }) => name}
        empty="The first snapshot lists the databases."
      />
      <Pager page={shown} hrefFor={(page) => databaseView.href(`${path}/databases`, { page })} />
    </Card>
  );
}
