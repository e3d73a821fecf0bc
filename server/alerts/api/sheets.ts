import { fieldsOf, sheet } from "../../platform/exports/sheet.ts";
import type { Alert, Silence } from "../model/alert.ts";
import type { Channel, Delivery } from "../model/channel.ts";

export const ALERTS = sheet<Alert>(
  "id at serverId serverName kind severity isResolved isSilenced count title detail tags path",
  ({ tags }) => ({ tags: tags.join(", ") }),
);

export const CHANNELS = sheet<Channel>(
  `id name kind enabled origin recipients tags minSeverity kinds nextDigestAt pendingCount lastDeliveryStatus
  lastDeliveryOutcome`,
  ({ smtp, routing, lastDelivery }) => ({
    ...fieldsOf(lastDelivery, ["status", "outcome"], "lastDelivery"),
    recipients: smtp?.to.join(", ") ?? null,
    tags: routing.tags.join(", "),
    minSeverity: routing.minSeverity,
    kinds: routing.kinds?.join(", ") ?? "all",
  }),
);

export const DELIVERIES = sheet<Delivery>(
  "id createdAt channelId channelName type title status tryCount lastTriedAt outcome nextTryAt messageId",
);

export const SILENCES = sheet<Silence>(
  "id until serverId serverName tag kind indexPattern note actor createdAt",
);
