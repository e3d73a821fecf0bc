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
