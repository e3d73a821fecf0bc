"use client";

import { Pencil, Send } from "lucide-react";
import { useRouter } from "next/navigation";
import { type ReactNode, useState } from "react";
import { CHANNEL_KIND_LABELS, formatDestination, formatRouting } from "@/server/alerts/format.ts";
import type { Channel, Delivery } from "@/server/alerts/model/channel.ts";
import { formatCounted } from "@/server/platform/format/quantities.ts";
import { Needs } from "../accounts/access.tsx";
import { useRequest } from "../live/use-request.ts";
import { Button, ButtonLink } from "../ui/button.tsx";
import { ProblemNotice } from "../ui/notice.tsx";
import { Status, Tag } from "../ui/status.tsx";
import { Age, Due } from "../ui/time.tsx";
import { deliveriesHref } from "./alert-views.ts";
import { DeliveryStatus } from "./delivery-status.tsx";
import { RowAction } from "./row-action.tsx";

function LastDelivery({ channel: { lastDelivery, pendingCount } }: { channel: Channel }): ReactNode {
  if (!lastDelivery?.lastTriedAt) return <span className="text-muted">Nothing has been sent yet.</span>;
  return (
    <>
      <DeliveryStatus delivery={lastDelivery} />{" "}
      <span className="text-muted">
        · <Age at={lastDelivery.lastTriedAt} /> · {lastDelivery.outcome}
        {pendingCount > 0 && ` ${formatCounted(pendingCount, "message is", "messages are")} waiting.`}
      </span>
    </>
  );
}

function FailedDeliveries({ channel: { id, enabled, failedCount } }: { channel: Channel }): ReactNode {
  if (failedCount === 0) return null;
  return (
    <div className="flex flex-wrap items-center gap-x-3 gap-y-2">
      <Status tone="danger">
        {formatCounted(failedCount, "message was", "messages were")} not delivered
      </Status>
      <Needs role="operator">
        {enabled && <RowAction method="POST" path={`/alert-channels/${id}/retry`} label="Retry all" />}
        <RowAction method="POST" path={`/alert-channels/${id}/discard`} label="Discard all" />
      </Needs>
    </div>
  );
}

export function ChannelRow({ channel }: { channel: Channel }): ReactNode {
  const { id, name, kind, enabled, routing, nextDigestAt } = channel;
  const router = useRouter();
  const { send, pending, problem } = useRequest();
  const [tested, setTested] = useState<Delivery | null>(null);
  async function test(): Promise<void> {
    setTested(null);
    setTested((await send<Delivery>("POST", `/alert-channels/${id}/test`)).value);
    router.refresh();
  }
  return (
    <li aria-label={name} className="relative flex flex-col gap-2 border-t px-4 py-3 text-sm">
      <div className="flex flex-wrap items-start justify-between gap-x-6 gap-y-2">
        <div className="wrap-anywhere flex min-w-0 grow basis-72 flex-col gap-0.5">
          <div className="flex flex-wrap items-center gap-2">
            <h3 className="font-medium">{name}</h3>
            <Tag>{CHANNEL_KIND_LABELS[kind]}</Tag>
            {!enabled && <Tag warning>Disabled</Tag>}
          </div>
          <p className="text-muted">
            {formatRouting(routing)}, to {formatDestination(channel)}
            {nextDigestAt && (
              <>
                {" "}
                · Next digest <Due at={nextDigestAt} />
              </>
            )}
          </p>
          <p>
            <LastDelivery channel={channel} />
          </p>
        </div>
        <div className="flex flex-wrap gap-2">
          <Needs role="admin">
            <Button icon={<Send />} busy={pending} onClick={test}>
              Send a test
            </Button>
          </Needs>
          <ButtonLink href={deliveriesHref({ channel: id })}>Log</ButtonLink>
          <Needs role="admin">
            <ButtonLink href={`/alerts/channels/${id}`} icon={<Pencil />}>
              Edit
            </ButtonLink>
          </Needs>
        </div>
      </div>
      <FailedDeliveries channel={channel} />
      <p role="status" className="sr-only">
        {tested?.outcome}
      </p>
      <ProblemNotice problem={problem} />
    </li>
  );
}
