import clsx from "clsx";
import type { ComponentProps, ReactNode } from "react";
import { CONTROL } from "../ui/field.tsx";
import { type Amount, baseValueOf, UNITS } from "./maintenance-draft.ts";

interface AmountInputProps extends Omit<ComponentProps<"input">, "onChange"> {
  /** What the amount is of, for the name of its unit's control. */
  label: string;
  amount: Amount;
  onChange: (change: Partial<Amount>) => void;
}

export function AmountInput({ label, amount, onChange, ...input }: AmountInputProps): ReactNode {
  return (
    <div className="grid grid-cols-2 gap-2">
      <input
        {...input}
        inputMode="decimal"
        autoComplete="off"
        value={amount.text}
        onChange={({ target }) => onChange({ text: target.value })}
        className={clsx(CONTROL, "text-right tabular-nums")}
      />
      <select
        aria-label={`${label}, unit`}
        value={amount.unit}
        onChange={({ target }) => onChange({ unit: target.value })}
        className={CONTROL}
      >
        {Object.keys(UNITS[amount.measure]).map((unit) => (
          <option key={unit}>{unit}</option>
        ))}
      </select>
    </div>
  );
}

/** The API speaks of bytes and seconds, which is not what was typed. */
export function amountError(amount: Amount, error: string | undefined): string | undefined {
  return error && typeof baseValueOf(amount) === "string" ? "Give a number, such as 2 or 0.5." : error;
}
