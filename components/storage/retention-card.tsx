"use client";

import { useRouter } from "next/navigation";
import { type ReactNode, useState } from "react";
import { formatCounted } from "@/server/format/quantities.ts";
import type { Pruning, Retention } from "@/server/model/retention.ts";
import { Needs } from "../accounts/access.tsx";
import { Form } from "../forms/form.tsx";
import { decimal, numberOrText } from "../forms/typed-numbers.ts";
import { useDraft } from "../forms/use-draft.ts";
import { useRequest } from "../live/use-request.ts";
import { Button } from "../ui/button.tsx";
import { Card, CardBody } from "../ui/card.tsx";
import { Facts } from "../ui/facts.tsx";
import { TextField } from "../ui/field.tsx";
import { Notice, ProblemNotice } from "../ui/notice.tsx";
import { Age } from "../ui/time.tsx";

function RetentionForm({ retention }: { retention: Retention }): ReactNode {
  const router = useRouter();
  const { send, pending, problem } = useRequest();
  const stored = { rawDays: String(retention.rawDays), rollUpDays: String(retention.rollUpDays) };
  const { draft, field, unplaced } = useDraft(stored, problem);
  const [savedDraft, setSavedDraft] = useState<typeof draft | null>(null);
  const isShorter =
    decimal(draft.rawDays) < retention.rawDays || decimal(draft.rollUpDays) < retention.rollUpDays;

  async function save(): Promise<void> {
    const wanted = { rawDays: numberOrText(draft.rawDays), rollUpDays: numberOrText(draft.rollUpDays) };
    if ((await send("PUT", "/retention", wanted)).problem) return;
    setSavedDraft(draft);
    router.refresh();
  }
  return (
    <Form pending={pending} onSubmit={save}>
      <CardBody>
        <div className="grid gap-4 sm:grid-cols-2 lg:grid-cols-4">
          <TextField label="Days to keep every snapshot" inputMode="numeric" {...field("rawDays")} />
          <TextField label="Days to keep daily roll-ups" inputMode="numeric" {...field("rollUpDays")} />
        </div>
        {isShorter && (
          <Notice tone="warning" title="A shorter time deletes history, within a minute of saving.">
            Only a backup brings it back.
          </Notice>
        )}
        <ProblemNotice problem={unplaced} />
        <div className="flex flex-wrap items-center gap-3">
          <Button type="submit" variant="primary" busy={pending}>
            {isShorter ? "Save and delete" : "Save"}
          </Button>
          <p role="status" className="text-muted text-sm">
            {savedDraft === draft && "Saved."}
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
