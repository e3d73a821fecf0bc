import type { ReactNode } from "react";
import { ExportMenu } from "@/components/exports/export-menu.tsx";
import { Card, CardBody } from "@/components/ui/card.tsx";
import { Term } from "@/components/ui/term.tsx";
import type { Server } from "@/server/fleet/model/server.ts";
import type { WatchedIndex } from "@/server/indexes/model.ts";
import type { Page } from "@/server/platform/model/paging.ts";
import { Treemap } from "./treemap.tsx";
import { treemapTiles } from "./treemap-tiles.ts";

export function SizeMap({ server, largest }: { server: Server; largest: Page<WatchedIndex> }): ReactNode {
  const tiles = treemapTiles(server, largest);
  if (tiles.length < 2) return null;
  return (
    <Card
      title="Where the space is"
      description={
        <>
          Area is size, and colour is waste.
          <Term name="waste" />
        </>
      }
      actions={
        <ExportMenu
          label="Every index, largest first"
          path="/indexes"
          query={{ serverId: server.id, sort: "size" }}
        />
      }
    >
      <CardBody>
        <Treemap tiles={tiles} />
      </CardBody>
    </Card>
  );
}
