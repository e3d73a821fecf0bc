"use client";

import clsx from "clsx";
import { parseAsString, useQueryStates } from "nuqs";
import type { ReactNode } from "react";
import { CACHE_STATE_LABELS, formatRows, WORKLOAD_LABELS } from "@/server/lab/format.ts";
import type { CacheState, LabCell, LabWorkload } from "@/server/lab/model.ts";
import { useHydrated } from "../live/clock.tsx";
import { CONTROL } from "../ui/field.tsx";
import { Segmented } from "../ui/segmented.tsx";
import { type Selector, type SelectorAxis, selectCells } from "./cell-selection.ts";

const AXES: Record<SelectorAxis, { name: string; labelOf: (value: string) => string }> = {
  workload: { name: "Workload", labelOf: (value) => WORKLOAD_LABELS[value as LabWorkload] },
  rows: { name: "Rows", labelOf: (value) => `${formatRows(Number(value))} rows` },
  cache: { name: "Cache", labelOf: (value) => CACHE_STATE_LABELS[value as CacheState] },
  ioMethod: { name: "io_method", labelOf: String },
};

const PARAMETERS = {
  workload: parseAsString,
  rows: parseAsString,
  cache: parseAsString,
  ioMethod: parseAsString,
};

/** More would not fit a phone. */
const MOST_SEGMENTS = 3;

function CellSelector(props: Selector & { onChange: (value: string) => void }): ReactNode {
  const { axis, values, chosen, onChange } = props;
  const { name, labelOf } = AXES[axis];
  const hydrated = useHydrated();
  const options = values.map((value) => ({ value, label: labelOf(value) }));
  if (options.length <= MOST_SEGMENTS)
    return <Segmented label={name} value={chosen} {...{ options, onChange }} />;
  return (
    <select
      aria-label={name}
      value={chosen}
      disabled={!hydrated}
      onChange={({ target }) => onChange(target.value)}
      className={clsx(CONTROL, "font-medium sm:w-44")}
    >
      {options.map(({ value, label }) => (
        <option key={value} value={value}>
          {label}
        </option>
      ))}
    </select>
  );
}

/** The cells that a card shows, and its selectors. The URL holds each choice as `card.axis`. */
export function useCellSelection(
  card: string,
  all: LabCell[],
  axes: SelectorAxis[],
  fits?: (cells: LabCell[]) => boolean,
): { cells: LabCell[]; selectors: ReactNode } {
  const urlKeys = Object.fromEntries(Object.keys(PARAMETERS).map((axis) => [axis, `${card}.${axis}`]));
  const [wanted, setWanted] = useQueryStates(PARAMETERS, { urlKeys });
  const { cells, selectors } = selectCells(all, axes, wanted, fits);
  const controls = selectors.map((selector) => (
    <CellSelector
      key={selector.axis}
      {...selector}
      onChange={(value) => setWanted({ [selector.axis]: value })}
    />
  ));
  return { cells, selectors: controls.length > 0 ? controls : null };
}
