import { routeAt } from "@/app/route-at.ts";

export const { POST, GET } = routeAt("/api/v1/indexes/{id}/probes");
