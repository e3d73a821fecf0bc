import { ChartLine, Wrench } from "lucide-react";
import type { ReactNode } from "react";
import { compareView } from "@/components/compare/compare-view.ts";
import { ServerNotice } from "@/components/fleet/server/server-status.tsx";
import { PreviewButton } from "@/components/maintenance/preview-button.tsx";
import { PageHeader, serverTrail } from "@/components/shell/page-header.tsx";
import { ButtonLink } from "@/components/ui/button.tsx";
import { CodeBlock } from "@/components/ui/code-block.tsx";
import { TextLink } from "@/components/ui/link.tsx";
import { Notice } from "@/components/ui/notice.tsx";
import { Tag } from "@/components/ui/status.tsx";
import { Age, Instant } from "@/components/ui/time.tsx";
import { accessMethodOf } from "@/server/catalog/model/access-methods.ts";
import type { Server } from "@/server/fleet/model/server.ts";
import { formatTable } from "@/server/indexes/format.ts";
import type { WatchedIndex } from "@/server/indexes/model.ts";

interface IndexHeaderProps {
  index: WatchedIndex;
  offersTrial: boolean;
}

function PreviewButtons({ index, offersTrial }: IndexHeaderProps): ReactNode {
  const { id, droppedAt, isWatched, tableSchema } = index;
  if (droppedAt || !isWatched || tableSchema === "pg_catalog") return null;
  return (
    <>
      <PreviewButton indexId={id} kind="rebuild" icon={<Wrench />}>
        Rebuild…
      </PreviewButton>
      {offersTrial && (
        <PreviewButton indexId={id} kind="trial-build">
          Trial build…
        </PreviewButton>
      )}
      <PreviewButton indexId={id} kind="vacuum">
        VACUUM…
      </PreviewButton>
      {accessMethodOf(index).hasBlockRanges && (
        <PreviewButton indexId={id} kind="summarize">
          Summarize…
        </PreviewButton>
      )}
      {accessMethodOf(index).hasPendingList && (
        <PreviewButton indexId={id} kind="clean-pending-list">
          Clean the pending list…
        </PreviewButton>
      )}
    </>
  );
}

export function IndexHeader({ index, offersTrial }: IndexHeaderProps): ReactNode {
  const { parent, database } = index;
  return (
    <PageHeader
      trail={[
        ...serverTrail(index),
        ...(parent ? [{ href: `/indexes/${parent.id}`, label: parent.name }] : []),
      ]}
      title={index.name}
      subtitle={
        <>
          On <TextLink href={`/tables/${index.tableId}`}>{formatTable(index)}</TextLink> in the database{" "}
          {database}
        </>
      }
      actions={
        <>
          <PreviewButtons {...{ index, offersTrial }} />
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

export function Definition({ index: { definition, partitionCount } }: { index: WatchedIndex }): ReactNode {
  if (definition === null && partitionCount !== null) return null;
  return (
    <section aria-label="Definition">
      {definition === null ? (
        <p className="text-muted text-sm">
          Its definition is unknown. It is read when the index is measured, if the table is not locked.
        </p>
      ) : (
        <CodeBlock language="sql" text={definition} />
      )}
    </section>
  );
}

interface StaleNoticeProps {
  index: WatchedIndex;
  server: Server;
  nowMs: number;
}

/** Why nothing about an index is being renewed, if that is so. */
export function StaleNotice({ index, server, nowMs }: StaleNoticeProps): ReactNode {
  if (index.droppedAt) {
    return (
      <Notice tone="neutral" title="These are its last figures">
        A snapshot found it gone at <Instant at={index.droppedAt} />. It is left out of all totals.
      </Notice>
    );
  }
  if (!index.isWatched) {
    return (
      <Notice tone="neutral" title="Its database is no longer watched">
        The server's settings exclude {index.database}, or another server watches it. The history so far is
        kept.
      </Notice>
    );
  }
  return <ServerNotice server={server} nowMs={nowMs} />;
}

/** Why the last snapshot did not read the index's pages. */
export function SkipNotices({ index }: { index: WatchedIndex }): ReactNode {
  const { postponed, skipReason, latest } = index;
  if (index.droppedAt || !index.isWatched) return null;
  const isTold = index.checks.notChecked.some(({ reason }) => reason === skipReason);
  return (
    <>
      {skipReason && index.isValid && !isTold && (
        <Notice tone="neutral" title="Its pages were not read">
          {skipReason}
        </Notice>
      )}
      {postponed && (
        <Notice tone="neutral" title="Postponed to a later run">
          <TextLink href={`/runs/${postponed.runId}`}>The last snapshot</TextLink>, <Age at={postponed.at} />,
          had no budget left to scan this index.
          {latest && " Until its turn comes, it keeps its earlier figures."}
        </Notice>
      )}
    </>
  );
}
