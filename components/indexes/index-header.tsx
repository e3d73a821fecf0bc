import { ChartLine, Wrench } from "lucide-react";
import type { ReactNode } from "react";
import { PreviewButton } from "@/components/maintenance/preview-button.tsx";
import { accessMethodOf } from "@/server/catalog/model/access-methods.ts";
import { formatTable } from "@/server/indexes/format.ts";
import type { WatchedIndex } from "@/server/indexes/model.ts";
import { compareHref } from "../compare/compare-view.ts";
import { FLEET_CRUMB, PageHeader } from "../shell/page-header.tsx";
import { ButtonLink } from "../ui/button.tsx";
import { Link } from "../ui/link.tsx";
import { Tag } from "../ui/status.tsx";
import { indexViewHref } from "./index-view.ts";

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
          <Link className="link" href={`${indexViewHref(serverPath, { database, search: table })}#indexes`}>
            {formatTable(index)}
          </Link>{" "}
          in {database}
        </>
      }
      actions={
        <>
          <PreviewButtons index={index} />
          <ButtonLink href={compareHref("/compare", { ids: [index.id] })} icon={<ChartLine />}>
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
