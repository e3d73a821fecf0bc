"use client";

import clsx from "clsx";
import { Search } from "lucide-react";
import type { ReactNode } from "react";
import { useHydrated } from "../live/clock.tsx";
import { CONTROL } from "./field.tsx";

interface SearchBoxProps {
  label: string;
  placeholder: string;
  value: string;
  onChange: (value: string) => void;
}

/** Filters a list by name. */
export function SearchBox({ label, placeholder, value, onChange }: SearchBoxProps): ReactNode {
  return (
    <div className="relative w-full sm:w-52">
      <Search className="pointer-events-none absolute top-2.25 left-2.5 size-3.5 text-muted" aria-hidden />
      <input
        type="search"
        aria-label={label}
        placeholder={placeholder}
        maxLength={200}
        disabled={!useHydrated()}
        value={value}
        onChange={({ target }) => onChange(target.value)}
        className={clsx(CONTROL, "pl-8")}
      />
    </div>
  );
}
