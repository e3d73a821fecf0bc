export const EXPORT_FORMATS = ["csv", "json"] as const;
export type ExportFormat = (typeof EXPORT_FORMATS)[number];

/** A list's filters and order. An export is neither paged nor thinned. */
export type ExportQuery<Query = object> = Omit<Query, "limit" | "offset" | "maxPoints"> & {
  format: ExportFormat;
};

interface NamedFile {
  /** Made by us, of letters, digits, dots and dashes. */
  fileName: string;
  mediaType: string;
}

export interface Download extends NamedFile {
  text: string;
}

/** For a file that may not fit in memory. It can be read once. */
export interface StreamedDownload extends NamedFile {
  chunks: AsyncIterable<string>;
}
