"use client";

import clsx from "clsx";
import { type ReactNode, useId } from "react";
import { useRole } from "@/components/accounts/access.tsx";
import { bindFields } from "@/components/forms/bind-fields.ts";
import { Conflicts } from "@/components/forms/conflicts.tsx";
import { Form } from "@/components/forms/form.tsx";
import { StoredPasswordField } from "@/components/forms/stored-password-field.tsx";
import { useRevealProblem } from "@/components/forms/use-reveal-problem.ts";
import { useStoredForm } from "@/components/forms/use-stored-form.ts";
import { Button } from "@/components/ui/button.tsx";
import { Card, CardBody } from "@/components/ui/card.tsx";
import { Checkbox, TextAreaField, TextField } from "@/components/ui/field.tsx";
import { ProblemNotice } from "@/components/ui/notice.tsx";
import type { Server } from "@/server/fleet/model/server.ts";
import { limitsInput, type Maintenance } from "@/server/maintenance/model/settings.ts";
import { hasRole } from "@/server/platform/model/access.ts";
import { AmountInput, amountError } from "./amount-input.tsx";
import { LIMITS, type LimitDraft, type LimitName, type LoginDraft } from "./maintenance-draft.ts";
import { MAINTENANCE_RULES, type MaintenanceFormState } from "./maintenance-rules.ts";
import type { PreviewTarget } from "./operation-view.ts";
import { PolicyCard } from "./policy-card.tsx";
import { PreviewButton } from "./preview-button.tsx";

interface MaintenanceFormProps {
  server: Server;
  maintenance: Maintenance;
  needsSizeLimit: boolean;
  /** The preview that led here. */
  from: PreviewTarget | null;
}

function describeState({ problem, conflicts, isChanged, isSaved }: MaintenanceFormState): string {
  if ((problem && isChanged) || conflicts.length > 0) return "Not saved.";
  if (isChanged) return "There are unsaved changes.";
  return isSaved ? "Saved." : "";
}

export function MaintenanceForm(props: MaintenanceFormProps): ReactNode {
  const { server, maintenance, needsSizeLimit, from } = props;
  const form = useStoredForm(MAINTENANCE_RULES, `/servers/${server.id}/maintenance`, maintenance);
  const element = useRevealProblem(form.problem);
  const { problem } = form;
  const isAdmin = hasRole(useRole(), "admin");
  return (
    <Form
      ref={element}
      pending={form.saving}
      disabled={!form.isReady || !isAdmin}
      onSubmit={form.saveAndRefresh}
      className="flex flex-col gap-5 [&_:is(input,select,textarea)]:scroll-mb-20"
    >
      <div className="grid grid-cols-1 items-start gap-5 xl:grid-cols-2 xl:grid-rows-[auto_1fr]">
        <Card title="Access">
          <CardBody>
            <Checkbox
              label="Allow maintenance on this server"
              hint="Lets Leafwatch rebuild indexes, build suggested ones, run VACUUM, clean GIN pending lists and summarize BRIN ranges. It never drops your indexes. Turning this off cancels any running operation."
              checked={form.draft.enabled}
              onChange={(enabled) => form.edit({ enabled })}
            />
            <LoginFields {...{ form, server }} />
          </CardBody>
        </Card>
        <LimitsCard form={form} />
        <PolicyCard {...{ form, needsSizeLimit }} />
      </div>
      <Conflicts form={form} />
      {Object.keys(form.errors).every((path) => !path.includes(".")) && <ProblemNotice problem={problem} />}
      <div className="sticky bottom-0 -mb-3 flex flex-wrap items-center justify-end gap-2 border-t bg-canvas py-3">
        <p role="status" className="grow text-muted text-sm">
          {isAdmin ? describeState(form) : "Only an admin can change these settings."}
        </p>
        {from && !form.isChanged && <PreviewButton {...from}>Back to the preview</PreviewButton>}
        {isAdmin && (
          <Button type="submit" variant="primary" busy={form.saving}>
            Save settings
          </Button>
        )}
      </div>
    </Form>
  );
}

function LoginFields({ form, server }: { form: MaintenanceFormState; server: Server }): ReactNode {
  const { login } = form.draft;
  const edit = (change: Partial<LoginDraft>): void => form.edit({ login: { ...login, ...change } });
  const section = { draft: login, errors: form.errors, edit };
  const field = bindFields(section, ["login."]);
  return (
    <>
      <div className="wrap-anywhere">
        <Checkbox
          label="Use a separate login"
          hint={`Lets the monitoring login, ${server.connection.user}, stay read-only. Both use the same TLS settings.`}
          checked={login.isOn}
          onChange={(isOn) => edit({ isOn })}
        />
      </div>
      {login.isOn && (
        <div className="grid gap-4 sm:grid-cols-2 sm:pl-6">
          <TextField label="User" hint="A preview checks this role's privileges." {...field("user")} />
          <StoredPasswordField
            {...section}
            prefix="login."
            hasPassword={form.stored.login?.hasPassword ?? false}
            keptHint="Leave blank to keep it."
          />
          <TextField
            label="Host"
            placeholder={server.connection.host}
            hint="Optional. The same server's direct address, to bypass a pooler."
            {...field("host")}
          />
          <TextField
            label="Port"
            inputMode="numeric"
            placeholder={String(server.connection.port)}
            hint="Optional."
            {...field("port")}
          />
        </div>
      )}
    </>
  );
}

function LimitRow({ name, form }: { name: LimitName; form: MaintenanceFormState }): ReactNode {
  const { label } = LIMITS[name];
  // Checks and the API call a limit by this name.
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

function LimitsCard({ form }: { form: MaintenanceFormState }): ReactNode {
  const rows = (...names: LimitName[]): ReactNode =>
    names.map((name) => <LimitRow key={name} {...{ name, form }} />);
  return (
    <Card
      id="limits"
      className="xl:row-span-2"
      title="Limits"
      description="These apply to every operation, whether you or the policy start it."
    >
      <CardBody>
        <h3 className="font-medium text-sm">Limits that prevent an operation from starting</h3>
        {rows("maxTransactionSeconds", "maxRetainedWalBytes", "maxIndexBytes", "minFreeBytes")}
      </CardBody>
      <CardBody>
        <h3 className="font-medium text-sm">Limits that stop a running operation</h3>
        {rows("maxBlockingSeconds", "maxWaitSeconds", "maxXminSeconds", "timeLimitSeconds")}
      </CardBody>
      <CardBody>
        <h3 className="font-medium text-sm">Limits that do both</h3>
        {rows("maxLagBytes", "maxLagSeconds")}
        <TextAreaField
          label="Delayed standbys"
          className="pl-6 [&_textarea]:min-h-14"
          hint={
            <>
              Their lag is ignored. One application_name on each line. * matches any text, and ? matches one
              character. <code>ignoredStandbys</code>
            </>
          }
          {...bindFields(form, ["limits."])("ignoredStandbys")}
        />
      </CardBody>
    </Card>
  );
}
