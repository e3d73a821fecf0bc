"use client";

import type { ReactNode } from "react";
import { decimal, numberOrText } from "@/components/forms/typed-values.ts";
import { formatCounted } from "@/server/platform/format/quantities.ts";
import type { Pruning, Retention } from "@/server/storage/model.ts";
import { Needs } from "../accounts/access.tsx";
import { Conflicts } from "../forms/conflicts.tsx";
import { Form } from "../forms/form.tsx";
import { flatFields } from "../forms/use-draft.ts";
import { type FormRules, useStoredForm } from "../forms/use-stored-form.ts";
import { Button } from "../ui/button.tsx";
import { Card, CardBody } from "../ui/card.tsx";
import { Facts } from "../ui/facts.tsx";
import { TextField } from "../ui/field.tsx";
import { Notice, ProblemNotice } from "../ui/notice.tsx";
import { Age } from "../ui/time.tsx";

const LABELS = { rawDays: "Days to keep every snapshot", rollUpDays: "Days to keep daily roll-ups" };

const RULES: FormRules<Retention, Record<keyof Retention, string>> = {
  method: "PUT",
  labels: LABELS,
  draftOf: ({ rawDays, rollUpDays }) => ({ rawDays: String(rawDays), rollUpDays: String(rollUpDays) }),
  bodyOf: (draft) => ({ rawDays: numberOrText(draft.rawDays), rollUpDays: numberOrText(draft.rollUpDays) }),
};

function RetentionForm({ retention }: { retention: Retention }): ReactNode {
  const form = useStoredForm(RULES, "/retention", retention);
  const { draft, stored, saving } = form;
  const { field, unplaced } = flatFields(form);
  const isShorter = decimal(draft.rawDays) < stored.rawDays || decimal(draft.rollUpDays) < stored.rollUpDays;
  return (
    <Form pending={saving} disabled={!form.isReady} onSubmit={form.saveAndRefresh}>
      <CardBody>
        <div className="grid gap-4 sm:grid-cols-2 lg:grid-cols-4">
          <TextField label={LABELS.rawDays} inputMode="numeric" {...field("rawDays")} />
          <TextField label={LABELS.rollUpDays} inputMode="numeric" {...field("rollUpDays")} />
        </div>
        <Conflicts form={form} />
        {isShorter && (
          <Notice
            tone="warning"
            title="Shortening retention deletes older history within a minute of saving."
          >
            It can be recovered only from a backup.
          </Notice>
        )}
        <ProblemNotice problem={unplaced} />
        <div className="flex flex-wrap items-center gap-3">
          <Button type="submit" variant="primary" busy={saving}>
            {isShorter ? "Save and delete" : "Save"}
          </Button>
          <p role="status" className="text-muted text-sm">
            {form.isSaved && "Saved."}
          </p>
        </div>
      </CardBody>
    </Form>
  );
}

export function RetentionCard({ retention, pruning }: { retention: Retention; pruning: Pruning }): ReactNode {
  const { finishedAt, failedAt, error } = pruning;
  const asText = (
    <CardBody>
      <Facts
        facts={[
          ["Every snapshot", formatCounted(retention.rawDays, "day")],
          ["Daily roll-ups", formatCounted(retention.rollUpDays, "day")],
        ]}
      />
    </CardBody>
  );
  return (
    <>
      {failedAt && (
        <Notice
          tone="warning"
          title={
            <>
              Pruning failed <Age at={failedAt} />, and will be tried again.
            </>
          }
        >
          {error}
        </Notice>
      )}
      <Card
        title="Retention"
        description="A roll-up keeps each day's last snapshot, its lowest and highest figures, and its events."
        footer={
          finishedAt ? (
            <>
              Old history was last rolled up and pruned <Age at={finishedAt} />.
            </>
          ) : (
            "Pruning has not run yet."
          )
        }
      >
        <Needs role="admin" otherwise={asText}>
          <RetentionForm retention={retention} />
        </Needs>
      </Card>
    </>
  );
}
