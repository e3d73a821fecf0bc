import { routeAt } from "@/app/route-at.ts";

export const { GET } = routeAt("/api/v1/servers/{id}/policy-plan/export");
