import type { ReactNode } from "react";
import type { Hours } from "@/server/platform/model/schedule.ts";
import { Checkbox, TextField } from "../ui/field.tsx";
import type { BudgetDraft, HoursName, LimitName } from "./budget-draft.ts";
import { TimeZoneField } from "./time-zone-field.tsx";

export interface BudgetFieldProps {
  draft: BudgetDraft;
  errors: Record<string, string>;
  onChange: (change: Partial<BudgetDraft>) => void;
}

interface SwitchProps<Name> extends BudgetFieldProps {
  name: Name;
  label: string;
  hint: string;
}

export function LimitField(
  props: SwitchProps<LimitName> & { valueLabel: string; valueHint?: string },
): ReactNode {
  const { name, label, hint, draft, errors, onChange } = props;
  const { isOn, value } = draft[name];
  return (
    <div className="grid items-start gap-x-6 gap-y-2 sm:grid-cols-[1fr_14rem]">
      <Checkbox
        {...{ label, hint }}
        checked={isOn}
        onChange={(isOn) => onChange({ [name]: { isOn, value } })}
      />
      {isOn && (
        <TextField
          label={props.valueLabel}
          hint={props.valueHint}
          className="max-sm:pl-6"
          inputMode="decimal"
          value={value}
          error={errors[`budget.${name}`]}
          onChange={(value) => onChange({ [name]: { isOn, value } })}
        />
      )}
    </div>
  );
}

export function HoursField({
  name,
  label,
  hint,
  draft,
  errors,
  onChange,
}: SwitchProps<HoursName>): ReactNode {
  const { isOn, value } = draft[name];
  const bound = (part: keyof Hours): Parameters<typeof TimeZoneField>[0] => ({
    value: value[part],
    error: errors[`budget.${name}.${part}`],
    onChange: (text) => onChange({ [name]: { isOn, value: { ...value, [part]: text } } }),
  });
  return (
    <fieldset aria-label={label} className="flex min-w-0 flex-col gap-3">
      <Checkbox
        {...{ label, hint }}
        checked={isOn}
        onChange={(isOn) => onChange({ [name]: { isOn, value } })}
      />
      {isOn && (
        <div className="grid grid-cols-2 gap-4 pl-6 sm:grid-cols-3">
          <TextField label="From" placeholder="HH:MM" {...bound("from")} />
          <TextField label="To" placeholder="HH:MM" {...bound("to")} />
          <TimeZoneField className="max-sm:col-span-2" {...bound("timeZone")} />
        </div>
      )}
    </fieldset>
  );
}
