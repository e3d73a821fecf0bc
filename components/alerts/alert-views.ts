import { parseAsInteger, parseAsStringLiteral } from "nuqs/server";
import { labelOptions } from "@/components/ui/named.ts";
import { defineView, type ViewOf } from "@/components/ui/view.ts";
import { ALERT_KIND_LABELS } from "@/server/alerts/format.ts";
import { ALERT_KINDS } from "@/server/alerts/model/alert.ts";
import { DELIVERY_STATUSES } from "@/server/alerts/model/channel.ts";
import { pageParameter } from "../ui/paging.ts";

// What the lists of alerts and of deliveries show, as the URL holds it.

export const alertView = defineView({
  server: parseAsInteger,
  kind: parseAsStringLiteral(ALERT_KINDS),
  page: pageParameter,
});
export type AlertView = ViewOf<typeof alertView>;
export const alertsHref = (view: Partial<AlertView>): string => alertView.href("/alerts", view);

export const deliveryView = defineView({
  channel: parseAsInteger,
  status: parseAsStringLiteral(DELIVERY_STATUSES),
  page: pageParameter,
});
export type DeliveryView = ViewOf<typeof deliveryView>;
export const deliveriesHref = (view: Partial<DeliveryView>): string =>
  deliveryView.href("/alerts/deliveries", view);

export const KIND_OPTIONS = labelOptions(ALERT_KIND_LABELS);
