import { routeAt } from "@/app/route-at.ts";

export const { GET, PUT, DELETE } = routeAt("/api/v1/alert-channels/{id}");
