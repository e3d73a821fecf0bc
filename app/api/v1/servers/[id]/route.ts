import { routeAt } from "@/app/route-at.ts";

export const { GET, PATCH, DELETE } = routeAt("/api/v1/servers/{id}");
