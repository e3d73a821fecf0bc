import type { ReactNode } from "react";
import { bindFields } from "@/components/forms/bind-fields.ts";
import { TimeZoneField } from "@/components/forms/time-zone-field.tsx";
import { Card, CardBody } from "../ui/card.tsx";
import { Checkbox, Field, TextAreaField, TextField } from "../ui/field.tsx";
import { Notice } from "../ui/notice.tsx";
import { AmountInput, amountError } from "./amount-input.tsx";
import type { PolicyDraft } from "./maintenance-draft.ts";
import type { MaintenanceFormState } from "./maintenance-rules.ts";

function SizeLimitNotice({ isNeeded }: { isNeeded: boolean }): ReactNode {
  return (
    <Notice
      tone={isNeeded ? "warning" : "neutral"}
      title={isNeeded ? "This policy needs a size limit" : "This policy may need a size limit"}
    >
      {isNeeded
        ? "Leafwatch cannot see this server's free disk space, so the policy rebuilds nothing."
        : "Without one, the policy rebuilds nothing unless Leafwatch can see this server's free disk space."}{" "}
      Under{" "}
      <a className="link" href="#limits">
        Limits
      </a>
      , set the maximum size of an index or partition. The disk needs three times that much free space: for
      the new index, its sort files and its WAL.
    </Notice>
  );
}

interface PolicyCardProps {
  form: MaintenanceFormState;
  needsSizeLimit: boolean;
}

export function PolicyCard({ form, needsSizeLimit }: PolicyCardProps): ReactNode {
  const { errors } = form;
  const { policy, limits } = form.draft;
  const edit = (change: Partial<PolicyDraft>): void => form.edit({ policy: { ...policy, ...change } });
  const field = bindFields({ draft: policy, errors, edit }, ["policy.", "policy.window."]);
  return (
    <Card
      id="policy"
      title="Policy"
      description="Rebuilds bloated indexes in a daily window. It skips those whose bloat would come straight back."
    >
      <CardBody>
        <Checkbox label="Rebuild automatically" checked={policy.isOn} onChange={(isOn) => edit({ isOn })} />
        {policy.isOn && (
          <>
            <Checkbox
              label="Dry run"
              hint="Previews and reports what it would rebuild, and changes nothing."
              checked={policy.dryRun}
              onChange={(dryRun) => edit({ dryRun })}
            />
            <Checkbox
              label="Include unique indexes and primary keys"
              hint="While one is rebuilt, an INSERT … ON CONFLICT can fail with a duplicate key error. Tick this only if the application retries, or does not use ON CONFLICT."
              checked={policy.includeUnique}
              onChange={(includeUnique) => edit({ includeUnique })}
            />
            {!limits.maxIndexBytes.isOn && <SizeLimitNotice isNeeded={needsSizeLimit} />}
          </>
        )}
      </CardBody>
      {policy.isOn && (
        <CardBody>
          <div className="grid gap-4 sm:grid-cols-2">
            <TextField
              label="Minimum bloat, in %"
              inputMode="decimal"
              hint="Bloat must reach both minimums, after subtracting its margin of error."
              {...field("minGainPercent")}
            />
            <Field label="Minimum bloat" error={amountError(policy.minGain, errors["policy.minGainBytes"])}>
              {(control) => (
                <AmountInput
                  {...control}
                  label="Minimum bloat"
                  amount={policy.minGain}
                  onChange={(change) => edit({ minGain: { ...policy.minGain, ...change } })}
                />
              )}
            </Field>
            <div className="grid grid-cols-2 gap-4">
              <TextField label="Window opens" placeholder="HH:MM" hint="Every day." {...field("from")} />
              <TextField
                label="Window closes"
                placeholder="HH:MM"
                hint="A rebuild that is still running then is stopped."
                {...field("to")}
              />
            </div>
            <TimeZoneField hint="The window may run past midnight." {...field("timeZone")} />
            <TextField
              label="Cool-down, in days"
              inputMode="decimal"
              hint="How long to leave an index alone after anyone rebuilds it, or tries to."
              {...field("coolDownDays")}
            />
            <TextField label="Maximum rebuilds per window" inputMode="numeric" {...field("maxPerWindow")} />
          </div>
          <TextAreaField
            label="Never rebuild"
            hint="One pattern on each line: NAME, SCHEMA.NAME or DATABASE.SCHEMA.NAME. It can name an index, its table or its partitioned parent. * matches any text."
            {...field("exclude")}
          />
        </CardBody>
      )}
    </Card>
  );
}
