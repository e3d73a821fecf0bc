import type { ReactNode } from "react";
import { type RouteProps, read } from "@/app/backend.ts";
import { IndexHistory } from "@/components/history/index-history.tsx";
import { IndexFrame } from "@/components/indexes/index-frame.tsx";
import { PastOperations } from "@/components/maintenance/operation-table.tsx";
import { inForce } from "@/server/thresholds/model.ts";
import { readIndexPage, titleOfTab } from "../frame.ts";

export const generateMetadata = titleOfTab("History");

export default async function IndexHistoryPage(props: RouteProps): Promise<ReactNode> {
  const page = await readIndexPage(props);
  const indexId = page.index.id;
  const [history, horizons, forecast, thresholds, operations] = await read((api) =>
    Promise.all([
      api.getHistory(indexId, page.query),
      api.getHorizons(indexId, page.query),
      api.getForecast(indexId),
      api.getIndexThresholds(indexId),
      api.listOperations({ indexId, limit: 5, offset: 0 }),
    ]),
  );
  return (
    <IndexFrame page={page} tab="history">
      <IndexHistory
        {...{ history, forecast }}
        index={page.index}
        horizons={horizons.points}
        thresholds={inForce(thresholds)}
        from={page.query.from}
        nowMs={page.nowMs}
      />
      <PastOperations indexId={indexId} operations={operations} />
    </IndexFrame>
  );
}
