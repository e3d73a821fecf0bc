export const EXPORT_FORMATS = ["csv", "json"] as const;
export type ExportFormat = (typeof EXPORT_FORMATS)[number];

/** A list's filters and order. An export is neither paged nor thinned. */
export type ExportQuery<Query = object> = Omit<Query, "limit" | "offset" | "maxPoints"> & {
  format: ExportFormat;
};
