import type { Feature } from "../platform/feature.ts";
import { indexEndpoints } from "./api.ts";

export const indexes = {
  title: "Indexes",
  endpoints: indexEndpoints,
} satisfies Feature;
