"use client";

import { useQueryState } from "nuqs";
import type { ReactNode } from "react";
import { formatCounted } from "@/server/platform/format/quantities.ts";
import { useHydrated } from "../live/clock.tsx";
import { Button, ButtonLink } from "../ui/button.tsx";
import { compareHref, idsParameter, MOST_COMPARED } from "./compare-view.ts";

// Not shallow: the links that sort and page are made on the server, and must carry the ticks along.
const TICKED = idsParameter.withOptions({ shallow: false });

export function CompareTick({ id, name }: { id: number; name: string }): ReactNode {
  const [ids, setIds] = useQueryState("ticked", TICKED);
  const isTicked = ids.includes(id);
  return (
    <input
      type="checkbox"
      aria-label={`Compare ${name}`}
      title="Tick to compare"
      checked={isTicked}
      disabled={!useHydrated() || (!isTicked && ids.length >= MOST_COMPARED)}
      onChange={() => setIds(isTicked ? ids.filter((other) => other !== id) : [...ids, id])}
      className="mt-0.75 size-3.5 shrink-0 accent-accent"
    />
  );
}

/** Floats, so that it stays in view beside a long table. */
export function CompareBar(): ReactNode {
  const [ids, setIds] = useQueryState("ticked", TICKED);
  if (ids.length === 0) return null;
  return (
    <div className="fixed right-4 bottom-4 z-30 ml-4 flex items-center gap-2 rounded-lg border border-line-strong bg-surface py-2 pr-2 pl-4 shadow-lg">
      <p role="status" className="grow text-sm">
        {formatCounted(ids.length, "index", "indexes")} ticked
        {ids.length >= MOST_COMPARED && ", the most that one chart holds"}
      </p>
      <Button variant="quiet" onClick={() => setIds([])}>
        Clear
      </Button>
      <ButtonLink variant="primary" href={compareHref("/compare", { ids })}>
        Compare
      </ButtonLink>
    </div>
  );
}
