export interface Extremes {
  min: number;
  minAt: string;
  max: number;
  maxAt: string;
}

/** What a point of a series stands for, beyond itself. */
export interface Summary<Figure extends string> {
  /** How many snapshots, itself among them. */
  count: number;
  /** It comes from a daily roll-up, which holds only the figures that charts and forecasts use. */
  isDaily: boolean;
  /** Of all those snapshots. Null for a figure that none of them has. */
  extremes: Record<Figure, Extremes | null>;
}

export interface Summarised<Figure extends string> {
  /** Null for a single snapshot, stored in full. */
  summary: Summary<Figure> | null;
}
