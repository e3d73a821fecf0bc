import type { ReactNode } from "react";
import { type RouteProps, read } from "@/app/backend.ts";
import { IndexFrame } from "@/components/indexes/index-frame.tsx";
import { IndexIntegrityTab } from "@/components/integrity/index-integrity.tsx";
import { findingQuery } from "@/server/findings/model.ts";
import { otherNodes } from "@/server/fleet/model/server.ts";
import { readIndexPage, titleOfTab } from "../frame.ts";

export const generateMetadata = titleOfTab("Integrity");

const KINDS = ["corrupt", "collation-changed"] as const;

export default async function IndexIntegrityPage(props: RouteProps): Promise<ReactNode> {
  const page = await readIndexPage(props);
  const indexId = page.index.id;
  const [integrity, findings, others] = await read((api) =>
    Promise.all([
      api.getIndexIntegrity(indexId),
      Promise.all(KINDS.map((kind) => api.listFindings(findingQuery.parse({ indexId, kind, limit: 1 })))),
      Promise.all(otherNodes(page.server).map(({ serverId }) => api.getServer(serverId))),
    ]),
  );
  const activeRuns = [page.server, ...others]
    .flatMap((node) => node.activeRuns)
    .filter((run) => run.kind === "integrity" && run.indexId === indexId);
  return (
    <IndexFrame page={page} tab="integrity">
      <IndexIntegrityTab
        {...{ indexId, integrity, activeRuns }}
        finding={findings.flatMap(({ items }) => items)[0]}
      />
    </IndexFrame>
  );
}
