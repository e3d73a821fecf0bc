import type { ReactNode } from "react";
import { type Shortfalls, TotalGain } from "@/components/indexes/gains.tsx";
import { Stat, Stats } from "@/components/ui/stats.tsx";
import { Age } from "@/components/ui/time.tsx";
import { sourceNames } from "@/server/catalog/format.ts";
import type { WatchedDatabase } from "@/server/catalog/model/listing.ts";
import type { Server } from "@/server/fleet/model/server.ts";
import { formatBytes, formatCount, formatNames, formatPercent } from "@/server/platform/format/quantities.ts";
import { unlocks } from "./better-sources.tsx";

interface ServerFiguresProps {
  server: Server;
  shortfalls: Shortfalls;
  databases: WatchedDatabase[];
}

export function ServerFigures({ server, shortfalls, databases }: ServerFiguresProps): ReactNode {
  const { measuredAt, leafDensityPercent } = server;
  if (measuredAt === null) return null;
  const { estimatedCount } = shortfalls;
  const sources = sourceNames(server);
  return (
    <Stats
      footer={
        <>
          From each index's newest figures, the latest taken <Age at={measuredAt} />.
          {sources.length > 0 && ` Source: ${formatNames(sources, sources.length)}.`}
        </>
      }
      action={
        unlocks(databases).length > 0 && (
          <a className="link" href="#sources">
            Unlock a better source
          </a>
        )
      }
    >
      <TotalGain {...server} {...shortfalls} />
      <Stat label="Total size" value={formatBytes(server.sizeBytes)} />
      <Stat
        label="Mean leaf density"
        term="density"
        value={formatPercent(leafDensityPercent)}
        note={
          estimatedCount > 0 &&
          (leafDensityPercent === null ? "An estimate reads no pages" : "Without the estimated indexes")
        }
      />
      <Stat
        label="Indexes"
        value={formatCount(server.indexCount)}
        note={estimatedCount > 0 && `${formatCount(estimatedCount)} estimated`}
      />
    </Stats>
  );
}
