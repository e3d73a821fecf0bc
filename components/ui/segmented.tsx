"use client";

import { RadioGroup } from "radix-ui";
import type { ReactNode } from "react";
import { useHydrated } from "../live/clock.tsx";

interface SegmentedProps<Value extends string> {
  label: string;
  value: Value;
  options: readonly { value: Value; label: string; icon?: ReactNode }[];
  onChange: (value: Value) => void;
}

/** One choice among a few, all in view. An option with an icon shows only that. */
export function Segmented<Value extends string>(props: SegmentedProps<Value>): ReactNode {
  const { label, value, options, onChange } = props;
  return (
    <RadioGroup.Root
      aria-label={label}
      value={value}
      disabled={!useHydrated()}
      onValueChange={(chosen) => onChange(chosen as Value)}
      className="relative inline-flex h-8 w-fit shrink-0 rounded-lg border bg-subtle p-0.5"
    >
      {options.map((option) => (
        <RadioGroup.Item
          key={option.value}
          value={option.value}
          aria-label={option.label}
          title={option.icon ? option.label : undefined}
          className="whitespace-nowrap rounded-md px-2.5 font-medium text-muted text-sm ring-line-strong hover:text-ink max-sm:px-1.5 has-[svg]:px-1.5 aria-checked:bg-surface aria-checked:text-ink aria-checked:shadow-xs aria-checked:ring [&_svg]:size-3.5"
        >
          {option.icon ?? option.label}
        </RadioGroup.Item>
      ))}
    </RadioGroup.Root>
  );
}
