"use client";

import clsx from "clsx";
import { debounce, useQueryState, useQueryStates } from "nuqs";
import type { ReactNode } from "react";
import { useHydrated } from "@/components/live/clock.tsx";
import { Button, ButtonLink } from "@/components/ui/button.tsx";
import { CONTROL } from "@/components/ui/field.tsx";
import { Segmented } from "@/components/ui/segmented.tsx";
import { formatCounted } from "@/server/platform/format/quantities.ts";
import { compareView, idsParameter, MOST_COMPARED } from "./compare-view.ts";

const FIGURES = [
  { value: "waste", label: "Bloat" },
  { value: "density", label: "Density" },
  { value: "size", label: "Size" },
] as const;

export function FigurePicker(): ReactNode {
  const [view, setView] = useQueryStates(compareView.parameters, { shallow: false });
  return (
    <Segmented
      label="Figure"
      value={view.figure}
      options={FIGURES}
      onChange={(figure) => setView({ figure })}
    />
  );
}

export function CandidateSearch(): ReactNode {
  const [view, setView] = useQueryStates(compareView.parameters, { shallow: false });
  return (
    <input
      type="search"
      aria-label="Find an index to add"
      placeholder="Index, table or schema"
      maxLength={200}
      disabled={!useHydrated()}
      value={view.search}
      onChange={({ target }) => setView({ search: target.value }, { limitUrlUpdates: debounce(200) })}
      className={clsx(CONTROL, "sm:w-64")}
    />
  );
}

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
        {ids.length >= MOST_COMPARED && ", the maximum for one chart"}
      </p>
      <Button variant="quiet" onClick={() => setIds([])}>
        Clear
      </Button>
      <ButtonLink variant="primary" href={compareView.href("/compare", { ids })}>
        Compare
      </ButtonLink>
    </div>
  );
}
