import { routeAt } from "@/app/route-at.ts";

export const { DELETE } = routeAt("/api/v1/alert-silences/{id}");
