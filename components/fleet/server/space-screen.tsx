import type { ReactNode } from "react";
import { ExportMenu } from "@/components/exports/export-menu.tsx";
import { TableBrowser, type TableList } from "@/components/tables/table-browser.tsx";
import { Breakdown, type BreakdownPart } from "@/components/ui/breakdown.tsx";
import { ButtonLink } from "@/components/ui/button.tsx";
import { Card, CardBody, CardEmpty } from "@/components/ui/card.tsx";
import { TextLink } from "@/components/ui/link.tsx";
import { Age } from "@/components/ui/time.tsx";
import { Verdict } from "@/components/ui/verdict.tsx";
import type { Server } from "@/server/fleet/model/server.ts";
import type { WatchedIndex } from "@/server/indexes/model.ts";
import {
  formatBytes,
  formatCounted,
  UNKNOWN,
  withUnbrokenSizes,
} from "@/server/platform/format/quantities.ts";
import { describeReclaimable, type Reclaimable } from "@/server/tables/format.ts";
import { NO_DATABASE_SIZE } from "../database-size.tsx";
import { Treemap } from "./treemap.tsx";
import { treemapTiles } from "./treemap-tiles.ts";

interface SpaceScreenProps extends Pick<Reclaimable, "droppable" | "unpredictedCount"> {
  server: Server;
  /** The head of the server's indexes, by size. */
  indexes: WatchedIndex[];
  list: TableList;
  /** Some database has a better source to unlock. */
  hasUnlocks: boolean;
}

function diskParts(server: Server): BreakdownPart[] {
  const { databaseBytes, tableBytes, toastBytes, sizeBytes, unsizedTableCount } = server;
  const unsized = unsizedTableCount > 0 && formatCounted(unsizedTableCount, "table");
  // The parts are measured at other times than the whole, so they can add up to more.
  const restBytes =
    databaseBytes === null ? null : Math.max(0, databaseBytes - (tableBytes ?? 0) - (sizeBytes ?? 0));
  return [
    {
      label: "Tables",
      look: "bg-accent",
      bytes: tableBytes === null ? null : tableBytes - (toastBytes ?? 0),
      note: unsized ? `The size of ${unsized} is not known yet.` : "Without TOAST and indexes.",
    },
    {
      label: "TOAST",
      look: "fill-striped text-accent",
      bytes: toastBytes,
      note: "Large values, stored apart from their rows.",
    },
    {
      label: "Indexes",
      look: "fill-dotted text-accent",
      bytes: sizeBytes,
      note: "Of every kind, on tables and on TOAST tables.",
    },
    {
      label: "The rest",
      look: "fill-hatched text-baseline",
      bytes: restBytes,
      note:
        restBytes === null
          ? NO_DATABASE_SIZE
          : `${unsized ? "Tables of unknown size, small system" : "Small system"} catalogs, sequences, and free space and visibility maps.`,
    },
  ];
}

function SpaceVerdict({ server, droppable, unpredictedCount, hasUnlocks }: SpaceScreenProps): ReactNode {
  const { totalReclaimableBytes: bytes, databaseBytes } = server;
  const ofWhole = databaseBytes === null ? "" : ` of ${formatBytes(databaseBytes)}`;
  const isPartial = unpredictedCount + server.unpredictedTableCount > 0;
  const known = bytes
    ? `${isPartial ? "At least " : ""}${formatBytes(bytes)}${ofWhole} is reclaimable.`
    : "No reclaimable space was found.";
  return (
    <div className="flex flex-wrap items-center justify-between gap-x-6 gap-y-3">
      <Verdict headline={bytes === null ? "The reclaimable space is unknown." : withUnbrokenSizes(known)}>
        {describeReclaimable({ ...server, droppable, unpredictedCount })}{" "}
        {isPartial && hasUnlocks && (
          <TextLink href={`/servers/${server.id}/databases#sources`}>Unlock a better source</TextLink>
        )}
      </Verdict>
      <ButtonLink variant={bytes ? "primary" : undefined} href={`/servers/${server.id}/plan`}>
        Plan how to reclaim it
      </ButtonLink>
    </div>
  );
}

function IndexMap({ server, indexes }: SpaceScreenProps): ReactNode {
  const { id, measuredAt } = server;
  const tiles = treemapTiles(server, indexes);
  if (tiles.length === 0 || measuredAt === null) return null;
  return (
    <Card
      title="Map of the indexes"
      description="A tile's area is its index's size, and its colour shows the bloat."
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
          From each index's newest measurement. The server was last measured <Age at={measuredAt} />.
        </>
      }
    >
      <CardBody>
        <Treemap tiles={tiles} />
      </CardBody>
    </Card>
  );
}

export function SpaceScreen(props: SpaceScreenProps): ReactNode {
  const { server, list } = props;
  const { databaseBytes } = server;
  if (server.indexCount === null)
    return (
      <Card title="Where the space is">
        <CardEmpty>
          Nothing has been measured on this server. Its space appears here after the first snapshot.
        </CardEmpty>
      </Card>
    );
  const whole = databaseBytes === null ? "" : `The watched databases take ${formatBytes(databaseBytes)}. `;
  return (
    <>
      <SpaceVerdict {...props} />
      <Card title="Where the space is" description={`${whole}WAL, logs and other databases are not counted.`}>
        <CardBody>
          <Breakdown parts={diskParts(server)} wholeBytes={databaseBytes} unknown={UNKNOWN} />
        </CardBody>
      </Card>
      <TableBrowser {...list} />
      <IndexMap {...props} />
    </>
  );
}
