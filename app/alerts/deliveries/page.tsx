import type { Metadata } from "next";
import type { ReactNode } from "react";
import { type RouteProps, read } from "@/app/backend.ts";
import { redirectToExisting } from "@/app/choices.ts";
import { deliveriesHref, deliveryView } from "@/components/alerts/alert-views.ts";
import { DeliveryLog } from "@/components/alerts/delivery-log.tsx";
import { pageQueryFor } from "@/components/ui/paging.ts";
import { readChannels } from "../../choices.ts";

export const metadata: Metadata = { title: "Delivery log" };

export default async function DeliveriesPage({ searchParams }: RouteProps): Promise<ReactNode> {
  const view = await deliveryView.load(searchParams);
  const channels = await readChannels();
  const channelId = channels.find(({ id }) => id === view.channel)?.id;
  const deliveries = await read((api) =>
    api.listDeliveries({ channelId, status: view.status ?? undefined, ...pageQueryFor(view.page) }),
  );
  redirectToExisting(deliveriesHref, view, deliveries.total, { channel: channelId ?? null });
  return <DeliveryLog {...{ deliveries, view, channels }} />;
}
