import { routeAt } from "@/app/route-at.ts";

export const { GET } = routeAt("/metrics");
