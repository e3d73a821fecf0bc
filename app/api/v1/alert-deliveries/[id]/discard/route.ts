import { routeAt } from "@/app/route-at.ts";

export const { POST } = routeAt("/api/v1/alert-deliveries/{id}/discard");
