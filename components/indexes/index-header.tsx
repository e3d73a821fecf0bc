import { ChartLine, Wrench } from "lucide-react";
import type { ReactNode } from "react";
import { compareView } from "@/components/compare/compare-view.ts";
import { ServerNotice } from "@/components/fleet/server/server-status.tsx";
import { PreviewButton } from "@/components/maintenance/preview-button.tsx";
import { FLEET_CRUMB, PageHeader } from "@/components/shell/page-header.tsx";
import { ButtonLink } from "@/components/ui/button.tsx";
import { TextLink } from "@/components/ui/link.tsx";
import { Notice } from "@/components/ui/notice.tsx";
import { Tag } from "@/components/ui/status.tsx";
import { Age, Instant } from "@/components/ui/time.tsx";
import { accessMethodOf } from "@/server/catalog/model/access-methods.ts";
import type { Server } from "@/server/fleet/model/server.ts";
import { formatTable } from "@/server/indexes/format.ts";
import type { WatchedIndex } from "@/server/indexes/model.ts";
import { indexView } from "./index-view.ts";

function PreviewButtons({ index }: { index: WatchedIndex }): ReactNode {
  const { id, droppedAt, isWatched } = index;
  if (droppedAt || !isWatched) return null;
  return (
    <>
      <PreviewButton indexId={id} kind="rebuild" icon={<Wrench />}>
        Rebuild…
      </PreviewButton>
      <PreviewButton indexId={id} kind="vacuum">
        VACUUM…
      </PreviewButton>
      {accessMethodOf(index).hasPendingList && (
        <PreviewButton indexId={id} kind="clean-pending-list">
          Clean the pending list…
        </PreviewButton>
      )}
    </>
  );
}

export function IndexHeader({ index }: { index: WatchedIndex }): ReactNode {
  const { parent, database, table } = index;
  const serverPath = `/servers/${index.serverId}`;
  return (
    <PageHeader
      trail={[
        FLEET_CRUMB,
        { href: serverPath, label: index.serverName },
        ...(parent ? [{ href: `/indexes/${parent.id}`, label: parent.name }] : []),
      ]}
      title={index.name}
      subtitle={
        <>
          On{" "}
          <TextLink href={`${indexView.href(serverPath, { database, search: table })}#indexes`}>
            {formatTable(index)}
          </TextLink>{" "}
          in {database}
        </>
      }
      actions={
        <>
          <PreviewButtons index={index} />
          <ButtonLink href={compareView.href("/compare", { ids: [index.id] })} icon={<ChartLine />}>
            Compare
          </ButtonLink>
        </>
      }
      badges={
        <span className="flex flex-wrap gap-1.5">
          <Tag>{accessMethodOf(index).label}</Tag>
          {index.isUnique && <Tag>{index.isPrimary ? "primary key" : "unique"}</Tag>}
          {index.partitionCount !== null && <Tag>partitioned</Tag>}
          {parent && <Tag>partition</Tag>}
          {!index.isValid && <Tag warning>invalid</Tag>}
          {index.droppedAt && <Tag warning>dropped</Tag>}
        </span>
      }
    />
  );
}

function Deferral({
  index: { postponed, unchangedAt, latest, skipReason },
}: {
  index: WatchedIndex;
}): ReactNode {
  if (postponed) {
    return (
      <Notice tone="neutral" title="Postponed to a later run">
        <TextLink href={`/runs/${postponed.runId}`}>The last snapshot</TextLink>, <Age at={postponed.at} />,
        had no budget left to scan this index.
        {latest && " Until its turn comes, it keeps the figures below."}
      </Notice>
    );
  }
  if (!unchangedAt || skipReason) return null;
  return (
    <Notice tone="neutral" title="Unchanged, so not read again">
      When checked <Age at={unchangedAt} />, its table had shown no writes and no vacuum since the figures
      below. Such a check adds no point to the charts.
    </Notice>
  );
}

interface IndexNoticesProps {
  index: WatchedIndex;
  server: Server;
  nowMs: number;
}

/** Why an index's figures are not being renewed, if they are not. */
export function IndexNotices({ index, server, nowMs }: IndexNoticesProps): ReactNode {
  if (index.droppedAt) {
    return (
      <Notice tone="neutral" title="These are its last figures">
        A snapshot found it gone at <Instant at={index.droppedAt} />. It counts in no total.
      </Notice>
    );
  }
  if (!index.isWatched) {
    return (
      <Notice tone="neutral" title="Its database is no longer watched">
        The server's patterns leave out {index.database}, or another server watches it. The history so far is
        kept.
      </Notice>
    );
  }
  const isTold = index.checks.notChecked.some(({ reason }) => reason === index.skipReason);
  return (
    <>
      <ServerNotice server={server} nowMs={nowMs} />
      {index.skipReason && index.isValid && !isTold && (
        <Notice tone="neutral" title="Its pages were not read">
          {index.skipReason}
        </Notice>
      )}
      <Deferral index={index} />
    </>
  );
}
