import {
  createLoader,
  createSerializer,
  type inferParserType,
  parseAsInteger,
  parseAsStringLiteral,
} from "nuqs/server";
import { ALERT_KIND_LABELS } from "@/server/alerts/format.ts";
import { ALERT_KINDS } from "@/server/alerts/model/alert.ts";
import { DELIVERY_STATUSES } from "@/server/alerts/model/channel.ts";
import { pageParameter } from "../ui/paging.ts";

// What the lists of alerts and of deliveries show, as the URL holds it.

export const alertViewParameters = {
  server: parseAsInteger,
  kind: parseAsStringLiteral(ALERT_KINDS),
  page: pageParameter,
};
export type AlertView = inferParserType<typeof alertViewParameters>;
export const loadAlertView = createLoader(alertViewParameters);
export const alertViewHref = createSerializer(alertViewParameters);

export const deliveryViewParameters = {
  channel: parseAsInteger,
  status: parseAsStringLiteral(DELIVERY_STATUSES),
  page: pageParameter,
};
export type DeliveryView = inferParserType<typeof deliveryViewParameters>;
export const loadDeliveryView = createLoader(deliveryViewParameters);
export const deliveryViewHref = createSerializer(deliveryViewParameters);

export const KIND_OPTIONS = ALERT_KINDS.map((value) => ({ value, label: ALERT_KIND_LABELS[value] }));
