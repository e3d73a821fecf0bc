import type { ReactNode } from "react";
import { TextLink } from "@/components/ui/link.tsx";
import { formatSilenceScope } from "@/server/alerts/format.ts";
import type { Silence } from "@/server/alerts/model/alert.ts";
import type { Channel } from "@/server/alerts/model/channel.ts";
import { formatCounted, formatNames } from "@/server/platform/format/quantities.ts";
import type { Page } from "@/server/platform/model/paging.ts";
import { Notice } from "../ui/notice.tsx";
import { Due } from "../ui/time.tsx";
import { deliveriesHref } from "./alert-views.ts";

// Reasons why a quiet channel may not mean a healthy fleet.

export function UndeliveredNotice({ channels }: { channels: Channel[] }): ReactNode {
  const affected = channels.filter(
    ({ enabled, failedCount, lastDelivery }) =>
      failedCount > 0 || (enabled && lastDelivery?.status === "pending"),
  );
  if (affected.length === 0) return null;
  const failedCount = affected.reduce((sum, channel) => sum + channel.failedCount, 0);
  const names = formatNames(
    affected.map(({ name }) => name),
    3,
  );
  const hasEachFailed = affected.every((channel) => channel.failedCount > 0);
  const status = failedCount === 0 ? "pending" : hasEachFailed ? "failed" : null;
  const href = deliveriesHref({ status });
  return (
    <Notice tone="warning" title={`Alerts have not reached ${names}`}>
      {failedCount > 0 && `${formatCounted(failedCount, "message has", "messages have")} failed. `}
      The <TextLink href={href}>delivery log</TextLink> says why.
    </Notice>
  );
}

export function SilencesNotice({ silences: { items, total } }: { silences: Page<Silence> }): ReactNode {
  if (total === 0) return null;
  return (
    <Notice tone="neutral" title={`${formatCounted(total, "silence is", "silences are")} in force`}>
      {items.map((silence) => (
        <p key={silence.id}>
          {formatSilenceScope(silence)}. Set by {silence.actor}, ends <Due at={silence.until} />.{" "}
          <span className="wrap-anywhere">{silence.note}</span>
        </p>
      ))}
      <TextLink href="/alerts/silences">All silences</TextLink>
    </Notice>
  );
}
