import { routeAt } from "@/app/route-at.ts";

export const { GET, PATCH } = routeAt("/api/v1/findings/{id}");
