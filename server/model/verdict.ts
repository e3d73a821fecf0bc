/** A check that could not be made. */
export interface NotChecked {
  /** A sentence with no figures of one index in it, so that indexes can be counted by reason. */
  reason: string;
  /** A blind spot keeps a verdict from being OK. Anything else is a known limit, and is only named. */
  isBlindSpot: boolean;
}
