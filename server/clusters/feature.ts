import type { Feature } from "../platform/feature.ts";
import { USERS_OWN } from "../platform/store/retention-rules.ts";

export const clusters = {
  retention: {
    clusters: { part: "current", stays: "A row goes with its last server." },
    servers: { part: "current", stays: USERS_OWN },
  },
} satisfies Feature;
