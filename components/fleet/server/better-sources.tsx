import type { ReactNode } from "react";
import { Needs } from "@/components/accounts/access.tsx";
import { Card } from "@/components/ui/card.tsx";
import { Fold } from "@/components/ui/fold.tsx";
import { isRefused, type WatchedDatabase } from "@/server/catalog/model/listing.ts";
import type { Check } from "@/server/clusters/model.ts";
import { ownNode, type Server, scannedInstead } from "@/server/fleet/model/server.ts";
import { formatCounted, formatNames } from "@/server/platform/format/quantities.ts";
import { CheckAgain } from "./check-again.tsx";
import { CheckItem, easiestFirst } from "./check-list.tsx";

export interface Unlock {
  check: Check;
  /** Where its commands are to be run. */
  databaseNames: string[];
}

/** Databases that need the very same commands share one entry. */
export function unlocks(databases: WatchedDatabase[]): Unlock[] {
  const found = new Map<string, Unlock>();
  const filled = databases.filter(
    ({ isWatched, indexCount, tableCount }) => isWatched && (indexCount || tableCount),
  );
  for (const { name, checks } of filled.filter((database) => !isRefused(database))) {
    for (const check of checks) {
      const key = JSON.stringify(check);
      if (!found.has(key)) found.set(key, { check, databaseNames: [] });
      found.get(key)?.databaseNames.push(name);
    }
  }
  return [...found.values()].sort((a, b) => easiestFirst(a.check, b.check));
}

const MOST_UNFOLDED_NAMES = 6;

function Where({ names }: { names: string[] }): ReactNode {
  const listed = formatNames(names, names.length);
  if (names.length > MOST_UNFOLDED_NAMES)
    return <Fold label={`In each of ${formatCounted(names.length, "database")}`}>{listed}</Fold>;
  return (
    <p className="font-medium">
      {names.length > 1 ? "In each of the databases" : "In the database"} {listed}
    </p>
  );
}

export function BetterSources({ server, unlocks }: { server: Server; unlocks: Unlock[] }): ReactNode {
  if (unlocks.length === 0) return null;
  const scanned = scannedInstead(server) ?? ownNode(server);
  const hasStandby = server.cluster.members.some(({ role }) => role === "standby");
  return (
    <Card
      id="sources"
      title="Unlock a better source"
      description={`Run these commands yourself. The next snapshot then uses the better source.${hasStandby ? " Run the SQL on the primary." : ""}`}
      actions={
        <Needs role="operator">
          <CheckAgain serverId={scanned?.serverId ?? server.id} />
        </Needs>
      }
    >
      <ul>
        {unlocks.map(({ check, databaseNames }) => (
          <CheckItem key={JSON.stringify(check)} check={check}>
            <Where names={databaseNames} />
          </CheckItem>
        ))}
      </ul>
    </Card>
  );
}
