import type { ReactNode } from "react";
import { bindFields, type DraftProps, errorUnder } from "@/components/forms/bind-fields.ts";
import { TimeZoneField } from "@/components/forms/time-zone-field.tsx";
import { decimal } from "@/components/forms/typed-values.ts";
import { Card, CardBody } from "@/components/ui/card.tsx";
import { Disclosure } from "@/components/ui/disclosure.tsx";
import { Checkbox, TextField } from "@/components/ui/field.tsx";
import { formatBudget, formatPages } from "@/server/clusters/format.ts";
import { budgetInput } from "@/server/clusters/model.ts";
import type { Hours } from "@/server/platform/model/schedule.ts";
import { type BudgetDraft, budgetOf, type HoursName, type LimitName } from "./budget-draft.ts";
import type { ServerFormState } from "./use-server-form.ts";

type BudgetFieldProps = DraftProps<BudgetDraft>;

interface SwitchProps<Name> extends BudgetFieldProps {
  name: Name;
  label: string;
  hint: string;
}

function LimitField(props: SwitchProps<LimitName> & { valueLabel: string; valueHint?: string }): ReactNode {
  const { name, label, hint, draft, errors, edit } = props;
  const { isOn, value } = draft[name];
  return (
    <div className="grid items-start gap-x-6 gap-y-2 sm:grid-cols-[1fr_14rem]">
      <Checkbox {...{ label, hint }} checked={isOn} onChange={(isOn) => edit({ [name]: { isOn, value } })} />
      {isOn && (
        <TextField
          label={props.valueLabel}
          hint={props.valueHint}
          className="max-sm:pl-6"
          inputMode="decimal"
          value={value}
          error={errors[`budget.${name}`]}
          onChange={(value) => edit({ [name]: { isOn, value } })}
        />
      )}
    </div>
  );
}

function HoursField({ name, label, hint, draft, errors, edit }: SwitchProps<HoursName>): ReactNode {
  const { isOn, value } = draft[name];
  const editHours = (change: Partial<Hours>): void =>
    edit({ [name]: { isOn, value: { ...value, ...change } } });
  const field = bindFields({ draft: value, errors, edit: editHours }, [`budget.${name}.`]);
  return (
    <fieldset aria-label={label} className="flex min-w-0 flex-col gap-3">
      <Checkbox {...{ label, hint }} checked={isOn} onChange={(isOn) => edit({ [name]: { isOn, value } })} />
      {isOn && (
        <div className="grid grid-cols-2 gap-4 pl-6 sm:grid-cols-3">
          <TextField label="From" placeholder="HH:MM" {...field("from")} />
          <TextField label="To" placeholder="HH:MM" {...field("to")} />
          <TimeZoneField className="max-sm:col-span-2" {...field("timeZone")} />
        </div>
      )}
    </fieldset>
  );
}

function Limits(props: BudgetFieldProps): ReactNode {
  const pages = decimal(props.draft.maxPagesPerRun.value);
  return (
    <CardBody>
      <LimitField
        {...props}
        name="maxPagesPerRun"
        label="Limit the pages that a run reads"
        hint="Counts index and table pages, cached or not. Indexes that do not fit are postponed to a later run."
        valueLabel="Pages per run"
        valueHint={Number.isSafeInteger(pages) ? formatPages(pages) : undefined}
      />
      <LimitField
        {...props}
        name="maxMbPerSecond"
        label="Limit the speed of scans"
        hint="Limits the average rate of reads from outside shared buffers. A run pauses to stay under it."
        valueLabel="Speed limit, in MB/s"
      />
      <LimitField
        {...props}
        name="timeLimitSeconds"
        label="Limit how long a run takes"
        hint="Pauses count too. Indexes that are not reached in time are postponed to a later run."
        valueLabel="Time limit, in seconds"
      />
    </CardBody>
  );
}

function Times(props: BudgetFieldProps): ReactNode {
  return (
    <CardBody>
      <HoursField
        {...props}
        name="allowedHours"
        label="Run schedules only in certain hours"
        hint="The hours may span midnight. A run that you request starts at any time."
      />
      <TextField
        label="Hours until an unchanged index is measured again"
        hint="An index is skipped while its table's statistics show no writes and no vacuum. Statistics can miss a change, so it is read again after this long. With 0, it is read every time."
        className="[&_input]:max-w-56"
        inputMode="decimal"
        {...bindFields(props, ["budget."])("maxAgeHours")}
      />
    </CardBody>
  );
}

function FullScans(props: BudgetFieldProps): ReactNode {
  return (
    <CardBody>
      <p className="text-muted text-sm">
        Stock pgstattuple cannot sample, so an index with more pages than a run may read gets only an
        estimate. You can let pgstattuple exceed the budget once a day, to read such an index in full.
      </p>
      <HoursField
        {...props}
        name="fullScanHours"
        label="Allow full scans in certain hours"
        hint="A scheduled snapshot must fall within these hours."
      />
      <Checkbox
        label="Allow full scans while this server is a standby"
        checked={props.draft.fullScanOnStandby}
        onChange={(fullScanOnStandby) => props.edit({ fullScanOnStandby })}
      />
    </CardBody>
  );
}

export function BudgetCard({ form: { draft, edit, errors } }: { form: ServerFormState }): ReactNode {
  const props: BudgetFieldProps = {
    draft: draft.budget,
    errors,
    edit: (change) => edit(({ budget }) => ({ budget: { ...budget, ...change } })),
  };
  const { data: budget, error } = budgetInput.safeParse(budgetOf(draft.budget));
  return (
    <Card id="budget" title="Budget" description={budget ? formatBudget(budget) : error.issues[0]?.message}>
      <Disclosure label="Change the budget" reveals={Boolean(errorUnder(errors, "budget"))}>
        <Limits {...props} />
        <Times {...props} />
        <FullScans {...props} />
      </Disclosure>
    </Card>
  );
}
