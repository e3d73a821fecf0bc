"use client";

import clsx from "clsx";
import type { ReactNode } from "react";
import { useHydrated } from "../live/clock.tsx";
import { CONTROL } from "./field.tsx";

interface FilterSelectProps<Value> {
  label: string;
  /** Names the choice of no filter, whose value is null. */
  allLabel: string;
  value: Value | null;
  options: readonly { value: Value; label: string }[];
  onChange: (value: Value | null) => void;
}

export function FilterSelect<Value extends string | number>(props: FilterSelectProps<Value>): ReactNode {
  const { label, allLabel, value, options, onChange } = props;
  return (
    <select
      aria-label={label}
      value={value ?? ""}
      disabled={!useHydrated()}
      onChange={({ target }) =>
        onChange(options.find((option) => String(option.value) === target.value)?.value ?? null)
      }
      className={clsx(CONTROL, "truncate sm:w-48")}
    >
      <option value="">{allLabel}</option>
      {options.map((option) => (
        <option key={option.value} value={option.value}>
          {option.label}
        </option>
      ))}
    </select>
  );
}
