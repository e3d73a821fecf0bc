"use client";

import { PlugZap } from "lucide-react";
import type { ReactNode } from "react";
import { TestResult } from "@/components/fleet/server/check-list.tsx";
import { bindFields, errorUnder } from "@/components/forms/bind-fields.ts";
import { PageForm } from "@/components/forms/page-form.tsx";
import { quotePattern } from "@/components/forms/typed-values.ts";
import { FLEET_CRUMB, PageHeader } from "@/components/shell/page-header.tsx";
import { Button } from "@/components/ui/button.tsx";
import { Card, CardBody } from "@/components/ui/card.tsx";
import { Disclosure } from "@/components/ui/disclosure.tsx";
import { Checkbox, TextAreaField, TextField } from "@/components/ui/field.tsx";
import type { DatabaseFilter } from "@/server/clusters/model.ts";
import type { Server } from "@/server/fleet/model/server.ts";
import { ClientCertificate, OtherHosts, TlsChecks } from "./advanced-connection.tsx";
import { BudgetCard } from "./budget-card.tsx";
import type { ConnectionDraft } from "./connection-draft.ts";
import { ConnectionFields } from "./connection-fields.tsx";
import { ConnectionString } from "./connection-string.tsx";
import { type Draft, databasesOf } from "./draft.ts";
import { ScheduleFields } from "./schedule-fields.tsx";
import { type ServerFormState, useServerForm } from "./use-server-form.ts";

function ConnectionCard({ form }: { form: ServerFormState }): ReactNode {
  const { draft, edit, errors, report } = form;
  const { hasPassword = false, hasSslKey = false } = form.stored?.connection ?? {};
  const fields = {
    draft: draft.connection,
    errors,
    edit(change: Partial<ConnectionDraft>): void {
      form.connectionString.noteEdit(change);
      edit(({ connection }) => ({ connection: { ...connection, ...change } }));
    },
  };
  return (
    <Card title="Connection" description="Leafwatch only reads, and installs nothing on the server.">
      <CardBody>
        <ConnectionString state={form.connectionString} />
      </CardBody>
      <CardBody>
        <TextField label="Name" hint="What Leafwatch calls this server." {...bindFields(form)("name")} />
        <ConnectionFields {...fields} hasPassword={hasPassword} />
      </CardBody>
      <OtherHosts {...fields} />
      <TlsChecks {...fields} />
      <ClientCertificate {...fields} hasSslKey={hasSslKey} />
      <CardBody>
        <Button className="self-start" icon={<PlugZap />} busy={form.testing} onClick={form.test}>
          Test connection
        </Button>
      </CardBody>
      <div aria-live="polite">{report && <TestResult report={report} />}</div>
    </Card>
  );
}

function TimingCard({ form }: { form: ServerFormState }): ReactNode {
  const { draft, edit, errors } = form;
  return (
    <Card
      title="Timing"
      description="Reads indexes with streaming on and with streaming off, to measure the speed-up. You can also time an index on request."
    >
      <CardBody>
        <Checkbox
          label="Time indexes on a schedule"
          checked={draft.timesOnSchedule}
          onChange={(timesOnSchedule) => edit(() => ({ timesOnSchedule }))}
        />
        {draft.timesOnSchedule && (
          <>
            <ScheduleFields form={form} path="timingSchedule" />
            <TextField
              label="Largest index to time, in MB"
              hint="Each timing reads an index more than once, so the schedule skips larger ones."
              inputMode="decimal"
              {...bindFields(form)("timingMaxMegabytes")}
              error={errors.timingMaxBytes}
            />
          </>
        )}
      </CardBody>
    </Card>
  );
}

function RecallCard({ form }: { form: ServerFormState }): ReactNode {
  const { draft, edit } = form;
  return (
    <Card
      title="Recall"
      description="Compares searches through HNSW and IVFFlat indexes with exact ones. Each measurement reads the index's whole table, within the budget."
    >
      <CardBody>
        <Checkbox
          label="Measure recall on a schedule"
          checked={draft.recallsOnSchedule}
          onChange={(recallsOnSchedule) => edit(() => ({ recallsOnSchedule }))}
        />
        {draft.recallsOnSchedule && <ScheduleFields form={form} path="recallSchedule" />}
      </CardBody>
    </Card>
  );
}

/** Adds a server, or edits the one given. `children` go under the title. */
export function ServerForm({ server, children }: { server?: Server; children?: ReactNode }): ReactNode {
  const form = useServerForm(server);
  const back = server ? { href: `/servers/${server.id}`, label: server.name } : null;

  return (
    <PageForm form={form} backHref={back?.href ?? "/"} submitLabel={server ? "Save changes" : "Add server"}>
      <PageHeader
        trail={back ? [FLEET_CRUMB, back] : [FLEET_CRUMB]}
        title={server ? "Edit server" : "Add a server"}
      />
      {children}
      <ConnectionCard form={form} />
      <DatabasesCard form={form} />
      <Card
        title="Snapshots"
        description={`A snapshot measures the indexes that may have changed.${server ? "" : " The first starts when you save."}`}
      >
        <CardBody>
          <ScheduleFields form={form} path="schedule" />
        </CardBody>
        <CardBody>
          <Checkbox
            label="Check for dead tuples"
            hint="Reads a limited sample of each table, and writes nothing. Without it, index entries of dead tuples count as live, so bloat may be understated."
            checked={form.draft.checksDeadRows}
            onChange={(checksDeadRows) => form.edit(() => ({ checksDeadRows }))}
          />
        </CardBody>
      </Card>
      <BudgetCard form={form} />
      <TimingCard form={form} />
      <RecallCard form={form} />
      <Card title="Alerts" description="Channels and silences can pick servers by their tags.">
        <CardBody>
          <TextField
            label="Tags"
            hint="Optional. Separate them with commas, such as: production, team-billing"
            {...bindFields(form)("tags")}
          />
        </CardBody>
      </Card>
    </PageForm>
  );
}

function describe({ include, exclude }: DatabaseFilter): string {
  if (include.length === 0) return "No database would be watched.";
  const included = include.includes("*")
    ? "every database"
    : `databases that match ${include.map(quotePattern).join(", ")}`;
  return `Leafwatch watches ${included}${exclude.length > 0 ? `, except ${exclude.map(quotePattern).join(", ")}` : ""}. New databases are found automatically.`;
}

function DatabasesCard({ form: { draft, edit, errors } }: { form: ServerFormState }): ReactNode {
  const editLists = (change: Partial<Draft["databases"]>): void =>
    edit(({ databases }) => ({ databases: { ...databases, ...change } }));
  const field = bindFields({ draft: draft.databases, errors, edit: editLists }, ["databases."]);
  return (
    <Card title="Databases" description={describe(databasesOf(draft.databases))}>
      <Disclosure label="Choose databases" reveals={Boolean(errorUnder(errors, "databases"))}>
        <CardBody>
          <div className="grid gap-4 sm:grid-cols-2">
            <TextAreaField
              label="Include"
              hint="One pattern on each line. * matches any text, and ? matches one character. Letter case matters."
              {...field("include")}
            />
            <TextAreaField
              label="Exclude"
              hint="One pattern on each line. Exclude overrides Include. An excluded database keeps its history."
              {...field("exclude")}
            />
          </div>
        </CardBody>
      </Disclosure>
    </Card>
  );
}
