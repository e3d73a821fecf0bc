export const STORE_PARTS = [
  "snapshots",
  "roll-ups",
  "events",
  "page-maps",
  "runs",
  "alerts",
  "records",
  "current",
] as const;

export type StorePart = (typeof STORE_PARTS)[number];
