import type { ReactNode } from "react";
import { bindFields, type DraftProps } from "@/components/forms/bind-fields.ts";
import { CACHE_STATE_LABELS, INDEX_TYPE_LABELS, WORKLOAD_LABELS } from "@/server/lab/format.ts";
import {
  CACHE_STATES,
  CANDIDATE_MAJORS,
  INDEX_TYPES,
  INSERT_ORDERS,
  IO_COMBINE_LIMITS_KB,
  IO_METHODS,
  LAB_WORKLOADS,
} from "@/server/lab/model.ts";
import { Checkbox, TextField } from "../ui/field.tsx";
import type { LabDraft, TickedAxis } from "./lab-draft.ts";

interface Filter {
  axis: TickedAxis;
  legend: string;
  options: { value: string | number; label: string }[];
}

function filter<Value extends string | number>(
  axis: TickedAxis,
  legend: string,
  values: readonly Value[],
  labelOf: (value: Value) => string = String,
): Filter {
  return { axis, legend, options: values.map((value) => ({ value, label: labelOf(value) })) };
}

const FILTERS = [
  filter("workloads", "Workloads", LAB_WORKLOADS, (workload) => WORKLOAD_LABELS[workload]),
  filter("indexTypes", "Index types", INDEX_TYPES, (type) => INDEX_TYPE_LABELS[type]),
  filter("orders", "Key order", INSERT_ORDERS, (order) => (order === "random" ? "Random" : "Sequential")),
  filter("caches", "Cache state", CACHE_STATES, (cache) => CACHE_STATE_LABELS[cache]),
  filter("ioMethods", "io_method", IO_METHODS),
  filter("majors", "Table scans on", CANDIDATE_MAJORS, (major) => `PostgreSQL ${major}`),
  filter("ioCombineLimitsKb", "io_combine_limit", IO_COMBINE_LIMITS_KB, (kb) => `${kb} kB`),
];

export function LabFilters({ draft, errors, edit }: DraftProps<LabDraft>): ReactNode {
  const field = bindFields({ draft, errors, edit });

  function tick({ axis, options }: Filter, changed: string | number, checked: boolean): void {
    const isTicked = (value: string | number): boolean | undefined =>
      value === changed ? checked : draft.ticked[axis]?.includes(value);
    edit({ ticked: { ...draft.ticked, [axis]: options.map(({ value }) => value).filter(isTicked) } });
  }
  return (
    <div className="flex flex-col gap-3 px-4 pb-4">
      <p className="text-muted text-xs">A filter that is left empty keeps the preset's values.</p>
      {FILTERS.map((each) => (
        <fieldset key={each.axis} className="min-w-0">
          <legend className="font-medium text-sm max-md:mb-1 md:float-left md:w-36">{each.legend}</legend>
          <div className="flex flex-wrap gap-x-5 gap-y-2">
            {each.options.map(({ value, label }) => (
              <Checkbox
                key={value}
                label={label}
                checked={draft.ticked[each.axis]?.includes(value) ?? false}
                onChange={(checked) => tick(each, value, checked)}
              />
            ))}
          </div>
        </fieldset>
      ))}
      <div className="mt-1 grid gap-4 sm:grid-cols-2">
        <TextField label="Rows" hint="One size or several, such as 50k, 1M, 10M." {...field("rows")} />
        <TextField
          label="Entries in a range scan"
          hint="One length or several, such as 10, 5000."
          {...field("rangeEntries")}
        />
      </div>
    </div>
  );
}
