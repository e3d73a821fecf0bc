import { routeAt } from "@/app/route-at.ts";

export const { GET, DELETE } = routeAt("/api/v1/lab-runs/{id}");
