/** True in `npm run test:long`. */
export const IS_LONG = import.meta.env.MODE === "long";

/** The first `quickCount` rows of a table of tests, and in the long suite all of them. */
export function variants<Row>(quickCount: number, rows: readonly Row[]): readonly Row[] {
  return IS_LONG ? rows : rows.slice(0, quickCount);
}
