import type { ReactNode } from "react";
import type { Delivery } from "@/server/model/alert-channel.ts";
import { Status } from "../ui/status.tsx";

export function DeliveryStatus({ delivery: { status, outcome } }: { delivery: Delivery }): ReactNode {
  if (status === "delivered") return <Status tone="good">Delivered</Status>;
  if (status === "failed") return <Status tone="danger">Failed</Status>;
  return outcome === null ? <Status tone="active">Waiting</Status> : <Status tone="warning">Retrying</Status>;
}
