import type { Metadata } from "next";
import { redirect } from "next/navigation";
import type { ReactNode } from "react";
import { type RouteProps, read } from "@/app/backend.ts";
import { deliveryView } from "@/components/alerts/alert-views.ts";
import { DeliveryLog } from "@/components/alerts/delivery-log.tsx";
import { existingPage, pageQueryFor } from "@/components/ui/paging.ts";
import { readChannels } from "../../choices.ts";

export const metadata: Metadata = { title: "Delivery log" };

export default async function DeliveriesPage({ searchParams }: RouteProps): Promise<ReactNode> {
  const view = await deliveryView.load(searchParams);
  const channels = await readChannels();
  const channelId = channels.find(({ id }) => id === view.channel)?.id;
  const deliveries = await read((api) =>
    api.listDeliveries({ channelId, status: view.status ?? undefined, ...pageQueryFor(view.page) }),
  );
  const existing = { ...view, channel: channelId ?? null, page: existingPage(view.page, deliveries.total) };
  if (existing.page !== view.page || existing.channel !== view.channel)
    redirect(deliveryView.href("/alerts/deliveries", existing));
  return <DeliveryLog {...{ deliveries, view, channels }} />;
}
