import type { ReactNode } from "react";
import { type RouteProps, read } from "@/app/backend.ts";
import { guidesOf } from "@/components/history/history-parts.tsx";
import { activeRunOf, IndexFrame } from "@/components/indexes/index-frame.tsx";
import { RecallCard } from "@/components/recall/recall-card.tsx";
import { RecallCharts } from "@/components/recall/recall-charts.tsx";
import { SearchSettingCard } from "@/components/recall/search-setting-card.tsx";
import { searchSettingOf } from "@/server/catalog/model/recall.ts";
import { inForce } from "@/server/thresholds/model.ts";
import { readIndexPage, titleOfTab } from "../frame.ts";

export const generateMetadata = titleOfTab("Recall");

export default async function IndexRecallPage(props: RouteProps): Promise<ReactNode> {
  const page = await readIndexPage(props);
  const { index, server, query, nowMs } = page;
  const indexId = index.id;
  const [recall, settings, thresholds, history] = await read((api) =>
    Promise.all([
      api.getRecall(indexId, query),
      api.getSearchSettings(indexId),
      api.getIndexThresholds(indexId),
      api.getHistory(indexId, query),
    ]),
  );
  const { latest, measurements } = recall;
  const applicationSetting = settings.applicationSetting ?? settings.inheritedSetting;
  return (
    <IndexFrame page={page} tab="recall">
      <RecallCard
        {...{ indexId, server, applicationSetting }}
        history={recall}
        knownRun={activeRunOf(page, "recall")}
      />
      {latest && (
        <RecallCharts
          {...{ latest, measurements, applicationSetting }}
          thresholdPercent={inForce(thresholds).recallPercent}
          guides={guidesOf({ index, history, from: query.from, nowMs })}
        />
      )}
      {!index.droppedAt && (
        <SearchSettingCard
          {...{ indexId, settings }}
          settingName={searchSettingOf(index)?.name ?? ""}
          databaseSetting={latest?.databaseSetting}
        />
      )}
    </IndexFrame>
  );
}
