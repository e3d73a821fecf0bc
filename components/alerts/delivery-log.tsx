import type { ReactNode } from "react";
import { idOptions, labelOptions } from "@/components/ui/named.ts";
import { nameColumn } from "@/components/ui/table.tsx";
import { UrlSelect } from "@/components/ui/url-filters.tsx";
import type { Channel, Delivery } from "@/server/alerts/model/channel.ts";
import { formatCounted } from "@/server/platform/format/quantities.ts";
import type { Page } from "@/server/platform/model/paging.ts";
import { Needs } from "../accounts/access.tsx";
import { ExportMenu } from "../exports/export-menu.tsx";
import { Card } from "../ui/card.tsx";
import { Pager } from "../ui/pager.tsx";
import { type Column, Table } from "../ui/table.tsx";
import { Age, Due } from "../ui/time.tsx";
import { type DeliveryView, deliveriesHref } from "./alert-views.ts";
import { AlertsFrame } from "./alerts-frame.tsx";
import { DeliveryStatus } from "./delivery-status.tsx";
import { RowAction } from "./row-action.tsx";

const STATUSES = labelOptions({
  pending: "Pending",
  delivered: "Delivered",
  failed: "Failed",
  discarded: "Discarded",
});

/** The message that holds up a channel is its oldest, and so may be pages away. */
function describeWait(channel: Channel | undefined): string {
  const last = channel?.lastDelivery;
  return last?.status === "pending" && last.outcome
    ? `Waiting for an earlier message to be delivered. ${last.outcome}`
    : "Not tried yet.";
}

function Message({ delivery, channel }: { delivery: Delivery; channel: Channel | undefined }): ReactNode {
  const { id, title, status, outcome, nextTryAt, channelName, createdAt, type, isOnHold } = delivery;
  return (
    <div className="flex flex-wrap items-center justify-between gap-x-4 gap-y-1">
      <div className="wrap-anywhere min-w-0 grow basis-64">
        <p className="font-medium">{title}</p>
        <p className="text-muted">
          {isOnHold ? `Its channel is disabled. ${outcome ?? ""}` : (outcome ?? describeWait(channel))}
          {outcome && nextTryAt && !isOnHold && (
            <>
              {" "}
              Next try: <Due at={nextTryAt} />.
            </>
          )}
        </p>
        <p className="text-muted text-xs md:hidden">
          {channelName} · <Age at={createdAt} />
        </p>
      </div>
      {(status === "pending" || status === "failed") && type !== "test" && (
        <Needs role="operator">
          <div className="flex gap-2">
            {outcome && channel?.enabled && (
              <RowAction method="POST" path={`/alert-deliveries/${id}/retry`} label="Retry now" />
            )}
            <RowAction method="POST" path={`/alert-deliveries/${id}/discard`} label="Discard" />
          </div>
        </Needs>
      )}
    </div>
  );
}

const columnsFor = (channels: Channel[]): Column<Delivery>[] => [
  { header: "Status", cell: (delivery) => <DeliveryStatus delivery={delivery} /> },
  {
    header: "Message",
    fill: true,
    cell: (delivery) => (
      <Message delivery={delivery} channel={channels.find(({ id }) => id === delivery.channelId)} />
    ),
  },
  nameColumn("Channel", ({ channelName }) => channelName),
  {
    header: "Message id",
    from: "lg",
    cell: ({ messageId }) => (
      <code title={messageId} className="block w-20 select-all truncate text-muted text-xs">
        {messageId}
      </code>
    ),
  },
  { header: "Tries", numeric: true, from: "sm", cell: ({ tryCount }) => tryCount },
  { header: "Queued", numeric: true, from: "md", cell: ({ createdAt }) => <Age at={createdAt} /> },
];

interface DeliveryLogProps {
  deliveries: Page<Delivery>;
  view: DeliveryView;
  channels: Channel[];
}

export function DeliveryLog({ deliveries, view, channels }: DeliveryLogProps): ReactNode {
  return (
    <AlertsFrame isBusy={deliveries.items.some(({ status }) => status === "pending")}>
      <Card
        title="Newest first"
        description={`${formatCounted(deliveries.total, "message")}. A failed message stays here until you retry or discard it.`}
        actions={
          <>
            {channels.length > 0 && (
              <>
                <UrlSelect
                  name="channel"
                  label="Channel"
                  allLabel="All channels"
                  options={idOptions(channels)}
                />
                <UrlSelect name="status" label="Status" allLabel="Any status" options={STATUSES} />
              </>
            )}
            {deliveries.total > 0 && (
              <ExportMenu
                label="Every matching message"
                path="/alert-deliveries"
                query={{ channelId: view.channel, status: view.status }}
              />
            )}
          </>
        }
      >
        <Table
          label="Deliveries"
          columns={columnsFor(channels)}
          rows={deliveries.items}
          rowKey={({ id }) => id}
          empty={
            view.status === null
              ? "Nothing has been sent yet. To try a channel, choose “Send a test” on it."
              : "No message matches these filters."
          }
        />
        <Pager page={deliveries} hrefFor={(page) => deliveriesHref({ ...view, page })} />
      </Card>
    </AlertsFrame>
  );
}
