import type { ReactNode } from "react";
import { listChecks } from "@/server/findings/format.ts";
import { indexGaps } from "@/server/indexes/format.ts";
import type { WatchedIndex } from "@/server/indexes/model.ts";
import { BlindSpots, GapList } from "../findings/not-checked.tsx";
import { Fold } from "../ui/fold.tsx";

/** What an index's verdict rests on, and what it leaves open. */
export function IndexChecks({ index }: { index: WatchedIndex }): ReactNode {
  const { passed } = index.checks;
  const gaps = indexGaps(index);
  return (
    <>
      <BlindSpots gaps={gaps} />
      <Fold label="What was checked, and what was not">
        {passed.length > 0 && (
          <p className="text-sm">
            <span className="text-muted">Passed:</span> {listChecks(passed)}.
          </p>
        )}
        <p className="text-muted text-sm">Not checked:</p>
        <GapList gaps={gaps.filter(({ isBlindSpot }) => !isBlindSpot)} />
      </Fold>
    </>
  );
}
