import { routeAt } from "@/app/route-at.ts";

export const { GET, POST } = routeAt("/api/v1/demo");
