import type { ReactNode } from "react";
import type { Delivery } from "@/server/alerts/model/channel.ts";
import { Status } from "../ui/status.tsx";

export function DeliveryStatus({
  delivery: { status, outcome, isOnHold },
}: {
  delivery: Delivery;
}): ReactNode {
  if (status === "delivered") return <Status tone="good">Delivered</Status>;
  if (status === "failed") return <Status tone="danger">Failed</Status>;
  if (status === "discarded") return <Status tone="neutral">Discarded</Status>;
  if (isOnHold) return <Status tone="neutral">On hold</Status>;
  return outcome === null ? <Status tone="active">Waiting</Status> : <Status tone="warning">Retrying</Status>;
}
