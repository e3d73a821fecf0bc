import type { ReactNode } from "react";
import type { Server } from "@/server/fleet/model/server.ts";
import { Needs } from "../accounts/access.tsx";
import { Card, CardBody } from "../ui/card.tsx";
import { CodeBlock } from "../ui/code-block.tsx";
import { Verdict } from "../ui/verdict.tsx";
import { TurnOnButton } from "./advisor-settings.tsx";

const TERMS = {
  "It reads":
    "The counters and the normalized text of pg_stat_statements, the catalog, and row samples for sizes.",
  "It stores": "The top queries and writes, without literals or comments. Never a utility statement.",
  "It runs":
    "EXPLAIN, read-only and within the server's budget. It executes none of your statements, and builds nothing.",
};

/** What the tab shows until the reading of statements is turned on. */
export function AdvisorOffer({ server }: { server: Server }): ReactNode {
  const role = `"${server.connection.user.replaceAll('"', '""')}"`;
  return (
    <>
      <Verdict headline="The advisor is off, so missing indexes are not looked for.">
        It suggests a few indexes for the whole workload, each with its size and its cost in writes. It also
        shows which statements each index serves, and measures what every change of an index did to them.
      </Verdict>
      <Card title="What it does on the server">
        <CardBody>
          <dl className="grid gap-x-4 gap-y-1.5 text-sm sm:grid-cols-[auto_1fr]">
            {Object.entries(TERMS).map(([term, meaning]) => (
              <div key={term} className="contents">
                <dt className="text-muted">{term}</dt>
                <dd>{meaning}</dd>
              </div>
            ))}
          </dl>
        </CardBody>
      </Card>
      <Card title="What it needs">
        <CardBody>
          <p className="text-sm">
            <code>pg_stat_statements</code> must be in <code>shared_preload_libraries</code>, as it is on most
            managed servers. Planning a statement takes the right to read its tables. Run this as an admin of
            the server, in the database {server.connection.database}:
          </p>
          <CodeBlock
            language="sql"
            text={`CREATE EXTENSION IF NOT EXISTS pg_stat_statements;\nGRANT pg_monitor, pg_read_all_data TO ${role};`}
          />
          <p className="text-muted text-sm">
            HypoPG is optional. Where it is installed, the server's own planner confirms a suggestion.
          </p>
        </CardBody>
      </Card>
      <Needs role="admin" otherwise={<p className="text-muted text-sm">An admin can turn it on here.</p>}>
        <TurnOnButton serverId={server.id} />
      </Needs>
    </>
  );
}
