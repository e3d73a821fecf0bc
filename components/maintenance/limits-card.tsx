import clsx from "clsx";
import { type ReactNode, useId } from "react";
import { limitsInput } from "@/server/maintenance/model/settings.ts";
import { errorUnder } from "../forms/field-errors.ts";
import { Card, CardBody } from "../ui/card.tsx";
import { Checkbox, TextAreaField } from "../ui/field.tsx";
import { AmountInput, amountError } from "./amount-input.tsx";
import { LIMITS, type LimitDraft, type LimitName } from "./maintenance-draft.ts";
import type { MaintenanceFormState } from "./use-maintenance-form.ts";

function LimitRow({ name, form }: { name: LimitName; form: MaintenanceFormState }): ReactNode {
  const { label } = LIMITS[name];
  // Checks and the audit log call a limit by this name.
  const hint = (
    <>
      {LIMITS[name].hint} <code>{name}</code>
    </>
  );
  const errorId = useId();
  const limit = form.draft.limits[name];
  const error = amountError(limit, form.errors[`limits.${name}`]);
  const edit = (change: Partial<LimitDraft>): void =>
    form.edit({ limits: { ...form.draft.limits, [name]: { ...limit, ...change } } });
  const canLift = limitsInput.shape[name].safeParse(null).success;
  return (
    <div className="grid items-start gap-x-6 gap-y-2 sm:grid-cols-[1fr_14rem]">
      {canLift ? (
        <Checkbox {...{ label, hint }} checked={limit.isOn} onChange={(isOn) => edit({ isOn })} />
      ) : (
        <div className="pl-6">
          <p className="text-sm">{label}</p>
          <p className="mt-1 text-muted text-xs">{hint}</p>
        </div>
      )}
      <div className={clsx("max-sm:pl-6", !limit.isOn && "text-muted text-sm")}>
        {limit.isOn ? (
          <AmountInput
            label={label}
            aria-label={`${label}, amount`}
            aria-invalid={Boolean(error)}
            aria-describedby={error && errorId}
            amount={limit}
            onChange={edit}
          />
        ) : (
          "No limit"
        )}
        {limit.isOn && error && (
          <p id={errorId} className="mt-1.5 text-danger text-xs">
            {error}
          </p>
        )}
      </div>
    </div>
  );
}

export function LimitsCard({ form }: { form: MaintenanceFormState }): ReactNode {
  const rows = (...names: LimitName[]): ReactNode =>
    names.map((name) => <LimitRow key={name} {...{ name, form }} />);
  return (
    <Card id="limits" title="Limits" description="They hold for every operation, by hand or by the policy.">
      <CardBody>
        <h3 className="font-medium text-sm">It does not start beyond these</h3>
        {rows("maxTransactionSeconds", "maxRetainedWalBytes", "maxIndexBytes", "minFreeBytes")}
      </CardBody>
      <CardBody>
        <h3 className="font-medium text-sm">It stops itself beyond these</h3>
        {rows("maxBlockingSeconds", "maxWaitSeconds", "maxXminSeconds", "timeLimitSeconds")}
      </CardBody>
      <CardBody>
        <h3 className="font-medium text-sm">It neither starts nor goes on beyond these</h3>
        {rows("maxLagBytes", "maxLagSeconds")}
        <TextAreaField
          label="Standbys that lag on purpose"
          className="pl-6 [&_textarea]:min-h-14"
          hint={
            <>
              Their lag is ignored. One application_name on each line. * is any text, and ? is one character.{" "}
              <code>ignoredStandbys</code>
            </>
          }
          value={form.draft.ignoredStandbys}
          error={errorUnder(form.errors, "limits.ignoredStandbys")}
          onChange={(ignoredStandbys) => form.edit({ ignoredStandbys })}
        />
      </CardBody>
    </Card>
  );
}
