import { routeAt } from "@/app/route-at.ts";

export const { GET, POST, PUT, PATCH, DELETE } = routeAt("/api/v1/users/{id}");
