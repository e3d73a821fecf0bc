import type { ReactNode } from "react";
import { type RouteProps, read } from "@/app/backend.ts";
import { ServerFrame } from "@/components/fleet/server/server-frame.tsx";
import { IntegrityScreen } from "@/components/integrity/integrity-screen.tsx";
import { type FindingKind, findingQuery } from "@/server/findings/model.ts";
import { indexQuery } from "@/server/indexes/model.ts";
import { readCoverage, readServer, tabMetadata } from "../server.ts";

export const generateMetadata = tabMetadata("Integrity");

export default async function IntegrityPage(props: RouteProps): Promise<ReactNode> {
  const nowMs = Date.now();
  const server = await readServer(props);
  const serverId = server.id;
  const query = (kind: FindingKind, limit: number): ReturnType<typeof findingQuery.parse> =>
    findingQuery.parse({ serverId, kind, limit });
  const [[own, ...others], corrupt, collations, checksums, versions, doubted, runs] = await read((api) =>
    Promise.all([
      readCoverage(api, server),
      api.listFindings(query("corrupt", 8)),
      api.listFindings(query("collation-changed", 100)),
      api.listFindings(query("checksum-failures", 3)),
      api.listFindings(query("collation-version", 3)),
      api.listIndexes(indexQuery.parse({ serverId, finding: "collation-changed", sort: "size", limit: 100 })),
      api.listRuns({ serverId, kind: "integrity", show: "all", limit: 5, offset: 0 }),
    ]),
  );
  return (
    <ServerFrame server={server} nowMs={nowMs}>
      <IntegrityScreen
        {...{ own, others, corrupt, collations, doubted, nowMs }}
        checksums={checksums.items}
        versions={versions.items}
        runs={runs.items}
      />
    </ServerFrame>
  );
}
