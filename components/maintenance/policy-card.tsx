import type { ReactNode } from "react";
import { errorUnder } from "../forms/field-errors.ts";
import { TimeZoneField } from "../server-form/time-zone-field.tsx";
import { Card, CardBody } from "../ui/card.tsx";
import { Checkbox, Field, TextAreaField, TextField } from "../ui/field.tsx";
import { AmountInput, amountError } from "./amount-input.tsx";
import type { PolicyDraft } from "./maintenance-draft.ts";
import type { MaintenanceFormState } from "./use-maintenance-form.ts";

type TextName = Exclude<keyof PolicyDraft, "isOn" | "dryRun" | "minGain">;

interface Bound {
  value: string;
  error: string | undefined;
  onChange: (text: string) => void;
}

export function PolicyCard({ form }: { form: MaintenanceFormState }): ReactNode {
  const {
    draft: { policy },
    errors,
  } = form;
  const edit = (change: Partial<PolicyDraft>): void => form.edit({ policy: { ...policy, ...change } });
  const bound = (name: TextName): Bound => ({
    value: policy[name],
    error: errorUnder(errors, `policy.${name}`, `policy.window.${name}`),
    onChange: (text) => edit({ [name]: text }),
  });
  return (
    <Card
      id="policy"
      title="Policy"
      description="Rebuilds what is bloated without being asked, and skips what would relapse at once."
    >
      <CardBody>
        <Checkbox label="Rebuild by a policy" checked={policy.isOn} onChange={(isOn) => edit({ isOn })} />
        {policy.isOn && (
          <Checkbox
            label="Dry run"
            hint="Previews and reports what it would rebuild, and changes nothing."
            checked={policy.dryRun}
            onChange={(dryRun) => edit({ dryRun })}
          />
        )}
      </CardBody>
      {policy.isOn && (
        <CardBody>
          <div className="grid gap-4 sm:grid-cols-2">
            <TextField
              label="Least gain, in % of the size"
              inputMode="decimal"
              hint="A rebuild must give back both, beyond its margin."
              {...bound("minGainPercent")}
            />
            <Field label="Least gain" error={amountError(policy.minGain, errors["policy.minGainBytes"])}>
              {(control) => (
                <AmountInput
                  {...control}
                  label="Least gain"
                  amount={policy.minGain}
                  onChange={(change) => edit({ minGain: { ...policy.minGain, ...change } })}
                />
              )}
            </Field>
            <div className="grid grid-cols-2 gap-4">
              <TextField label="Window opens" placeholder="HH:MM" hint="Every day." {...bound("from")} />
              <TextField
                label="Window closes"
                placeholder="HH:MM"
                hint="What still runs is stopped."
                {...bound("to")}
              />
            </div>
            <TimeZoneField hint="The window may run past midnight." {...bound("timeZone")} />
            <TextField
              label="Cool-down, in days"
              inputMode="decimal"
              hint="After a rebuild of the same index, by anyone, or an attempt."
              {...bound("coolDownDays")}
            />
            <TextField label="Most rebuilds in a window" inputMode="numeric" {...bound("maxPerWindow")} />
          </div>
          <TextAreaField
            label="Never rebuild"
            hint="One pattern on each line, for NAME, SCHEMA.NAME or DATABASE.SCHEMA.NAME of an index, its table or its partitioned parent. * is any text."
            {...bound("exclude")}
          />
        </CardBody>
      )}
    </Card>
  );
}
