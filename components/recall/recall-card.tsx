import { Crosshair } from "lucide-react";
import type { ReactNode } from "react";
import { formatRecall } from "@/server/catalog/format.ts";
import { NEIGHBOUR_COUNT, pointInForce, type Recall } from "@/server/catalog/model/recall.ts";
import type { Server } from "@/server/fleet/model/server.ts";
import { formatCount, formatDuration } from "@/server/platform/format/quantities.ts";
import { formatSchedule } from "@/server/platform/format/times.ts";
import type { PartitionRecall, RecallHistory } from "@/server/recall/model.ts";
import type { Run } from "@/server/runs/model.ts";
import { Needs } from "../accounts/access.tsx";
import { ExportMenu } from "../exports/export-menu.tsx";
import { indexTabHref } from "../indexes/index-tabs.ts";
import { RunCard } from "../runs/run-card.tsx";
import { TextLink } from "../ui/link.tsx";
import { Notice } from "../ui/notice.tsx";
import { type Column, Table } from "../ui/table.tsx";
import { Age } from "../ui/time.tsx";

const WORDS = {
  title: "Recall",
  description: `The share of the ${NEIGHBOUR_COUNT} nearest rows that a search through this index finds.`,
  start: "Measure recall",
  cancelled: "The measurement was cancelled",
  failed: "Recall could not be measured",
};

function Newest({
  recall,
  applicationSetting,
}: {
  recall: Recall;
  applicationSetting: number | null;
}): ReactNode {
  const { settingName, databaseSetting, queryCount, rowCount, scanMs, measuredAt } = recall;
  const inForce = pointInForce(recall, applicationSetting);
  const point = inForce ?? recall;
  const whose = applicationSetting === null ? "the database's own setting" : "the application's setting";
  return (
    <>
      {!inForce && (
        <Notice
          tone="neutral"
          title={`Recall has not been measured at ${settingName} = ${applicationSetting ?? databaseSetting}`}
        />
      )}
      <p className="font-medium text-[15px]">
        A search finds {formatRecall(point)} of the nearest rows at {settingName} = {point.setting}
        {inForce && `, ${whose}`}. It takes {formatDuration(point.searchMs)}.
      </p>
      <p className="text-muted text-xs">
        Measured <Age at={measuredAt} />, in {formatDuration(scanMs)}. Source: {formatCount(queryCount)} of
        the {formatCount(rowCount)} rows served as queries, and each was compared with an exact search.
      </p>
    </>
  );
}

const PARTITION_COLUMNS: Column<PartitionRecall>[] = [
  {
    header: "Partition",
    fill: true,
    cell: ({ indexId, name }) => <TextLink href={indexTabHref(indexId, "recall")}>{name}</TextLink>,
  },
  { header: "Recall", numeric: true, cell: ({ recall }) => (recall ? formatRecall(recall) : "not measured") },
  { header: "At setting", numeric: true, from: "sm", cell: ({ recall }) => recall?.setting },
  { header: "Measured", from: "sm", cell: ({ recall }) => recall && <Age at={recall.measuredAt} /> },
];

interface RecallCardProps {
  indexId: number;
  server: Server;
  history: RecallHistory;
  applicationSetting: number | null;
  knownRun: Run | undefined;
}

export function RecallCard({
  indexId,
  server,
  history,
  applicationSetting,
  knownRun,
}: RecallCardProps): ReactNode {
  const { latest, isRebuiltSince, partitions, unavailableReason } = history;
  const path = `/indexes/${indexId}/recall`;
  const summary = (
    <>
      {isRebuiltSince && <Notice tone="neutral" title="The index has been rebuilt since this measurement" />}
      {latest && <Newest recall={latest} applicationSetting={applicationSetting} />}
      {!unavailableReason && (
        <p className="text-muted text-sm">
          {!latest &&
            (partitions.length > 0 ? "Each partition is measured by itself. " : "Not measured yet. ")}
          A measurement reads the whole table once, within the server's budget, and no vector leaves the
          server. It runs{" "}
          {server.recallSchedule
            ? `on a schedule: ${formatSchedule(server.recallSchedule)}`
            : "only on request"}
          .{" "}
          <Needs role="admin">
            <TextLink href={`/servers/${server.id}/edit`}>
              {server.recallSchedule ? "Change the schedule" : "Set a schedule"}
            </TextLink>
            .
          </Needs>
        </p>
      )}
    </>
  );
  return (
    <RunCard
      {...{ path, knownRun, unavailableReason, summary }}
      words={WORDS}
      icon={<Crosshair />}
      exportMenu={latest && <ExportMenu label="Every measurement" path={path} />}
    >
      {partitions.length > 0 && (
        <Table
          capped
          label="Partitions"
          columns={PARTITION_COLUMNS}
          rows={partitions}
          rowKey={(row) => row.indexId}
        />
      )}
    </RunCard>
  );
}
