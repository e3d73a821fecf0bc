"use client";

import clsx from "clsx";
import { parseAsString, useQueryStates } from "nuqs";
import type { ReactNode } from "react";
import { useHydrated } from "@/components/live/clock.tsx";
import { CONTROL } from "./field.tsx";
import { idOptions, type Named, plainOptions } from "./named.ts";
import { Segmented } from "./segmented.tsx";

// A list's filters live in the URL, so a server component can place one by naming its parameter.

interface UrlFilterProps {
  /** The parameter in the URL. */
  name: string;
  label: string;
  options: readonly { value: string; label: string }[];
}

/** A change goes back to the first page. A value that is no option counts as none. */
function useFilter({ name, options }: UrlFilterProps): [string | null, (value: string | null) => void] {
  const [values, setValues] = useQueryStates(
    { [name]: parseAsString, page: parseAsString },
    { shallow: false },
  );
  const chosen = options.find(({ value }) => value === values[name]);
  return [chosen?.value ?? null, (value) => setValues({ [name]: value, page: null })];
}

export function UrlSelect(props: UrlFilterProps & { allLabel: string }): ReactNode {
  const [value, onChange] = useFilter(props);
  return <FilterSelect {...props} {...{ value, onChange }} />;
}

/** The first option is the default, which the URL leaves out. */
export function UrlSegmented(props: UrlFilterProps): ReactNode {
  const [value, setValue] = useFilter(props);
  const first = props.options[0]?.value ?? "";
  return (
    <Segmented
      {...props}
      value={value ?? first}
      onChange={(chosen) => setValue(chosen === first ? null : chosen)}
    />
  );
}

export function ServerFilter({ servers }: { servers: Named[] }): ReactNode {
  return <UrlSelect name="server" label="Server" allLabel="All servers" options={idOptions(servers)} />;
}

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

/** Left out where there is nothing to choose. A database that only the URL names is offered, so that it can be cleared. */
export function DatabaseSelect({
  databases,
  value,
  onChange,
}: { databases: string[]; value: string } & Pick<FilterSelectProps<string>, "onChange">): ReactNode {
  const names = [...new Set([...databases, value])].filter(Boolean).sort();
  if (names.length < 2 && value === "") return null;
  return (
    <FilterSelect
      label="Database"
      allLabel="All databases"
      options={plainOptions(names)}
      {...{ value, onChange }}
    />
  );
}
