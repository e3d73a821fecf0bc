import type { ReactNode } from "react";
import { ExportMenu } from "@/components/exports/export-menu.tsx";
import { indexView } from "@/components/indexes/index-view.ts";
import { Card, CardBody, CardEmpty } from "@/components/ui/card.tsx";
import { NameLink, TextLink } from "@/components/ui/link.tsx";
import { type Column, Table } from "@/components/ui/table.tsx";
import { Age } from "@/components/ui/time.tsx";
import type { Server } from "@/server/fleet/model/server.ts";
import type { WatchedIndex, WatchedTable } from "@/server/indexes/model.ts";
import { formatBytes } from "@/server/platform/format/quantities.ts";
import { Treemap } from "./treemap.tsx";
import { treemapTiles } from "./treemap-tiles.ts";

const COLUMNS: Column<WatchedTable>[] = [
  {
    header: "Table",
    fill: true,
    cell: ({ tableId, tableSchema, table, database }) => (
      <div className="wrap-anywhere">
        <NameLink href={`/tables/${tableId}`}>
          {tableSchema}.{table}
        </NameLink>{" "}
        <span className="text-muted text-xs">{database}</span>
      </div>
    ),
  },
  { header: "Index size", numeric: true, cell: ({ sizeBytes }) => formatBytes(sizeBytes) },
  {
    header: "Reclaimable by rebuilding",
    numeric: true,
    from: "sm",
    cell: (table) => formatBytes(table.reclaimableBytes),
  },
];

interface SpaceScreenProps {
  server: Server;
  /** The heads of the server's indexes and tables, by size. */
  indexes: WatchedIndex[];
  tables: WatchedTable[];
}

export function SpaceScreen({ server, indexes, tables }: SpaceScreenProps): ReactNode {
  const { id, measuredAt, sizeBytes } = server;
  const tiles = treemapTiles(server, indexes);
  if (tiles.length === 0 || measuredAt === null)
    return (
      <Card title="Where the space is">
        <CardEmpty>No index has been measured on this server. The map appears once one has.</CardEmpty>
      </Card>
    );
  return (
    <>
      <Card
        title="Where the space is"
        description={`The indexes take ${formatBytes(sizeBytes)}. A tile's area is its index's size, and its colour shows the bloat.`}
        term="bloat"
        actions={
          <ExportMenu
            label="Every index, largest first"
            path="/indexes"
            query={{ serverId: id, sort: "size" }}
          />
        }
        footer={
          <>
            From each index's newest measurement. The latest was taken <Age at={measuredAt} />.
          </>
        }
      >
        <CardBody>
          <Treemap tiles={tiles} />
        </CardBody>
      </Card>
      <Card
        title="Tables with the largest indexes"
        actions={
          <span className="text-sm">
            <TextLink href={`${indexView.href(`/servers/${id}`, { group: "table", sort: "size" })}#indexes`}>
              All tables
            </TextLink>
          </span>
        }
      >
        <Table label="Tables" columns={COLUMNS} rows={tables} rowKey={({ tableId }) => tableId} />
      </Card>
    </>
  );
}
