export interface Download {
  /** Made by us, of letters, digits, dots and dashes. */
  fileName: string;
  mediaType: string;
  text: string;
}
