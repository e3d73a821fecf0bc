import { routeAt } from "@/app/route-at.ts";

export const { GET, PUT } = routeAt("/api/v1/retention");
