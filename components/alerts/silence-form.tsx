"use client";

import { BellOff } from "lucide-react";
import type { ReactNode } from "react";
import { Form } from "@/components/forms/form.tsx";
import { useDraft } from "@/components/forms/use-draft.ts";
import { idOptions, plainOptions } from "@/components/ui/named.ts";
import { formatSilenceScope } from "@/server/alerts/format.ts";
import { type AlertKind, stepOf } from "@/server/alerts/model/alert.ts";
import { HOUR_MS } from "@/server/platform/model/time.ts";
import { useNowMs } from "../live/clock.tsx";
import { useRequest } from "../live/use-request.ts";
import { Button } from "../ui/button.tsx";
import { Card, CardBody } from "../ui/card.tsx";
import { Confirm } from "../ui/confirm.tsx";
import { SelectField, TextField } from "../ui/field.tsx";
import type { Named } from "../ui/named.ts";
import { ProblemNotice } from "../ui/notice.tsx";
import { KIND_OPTIONS } from "./alert-views.ts";

const HOURS = [
  { value: "1", label: "1 hour" },
  { value: "4", label: "4 hours" },
  { value: "12", label: "12 hours" },
  { value: "24", label: "1 day" },
  { value: "72", label: "3 days" },
  { value: "168", label: "1 week" },
  { value: "720", label: "30 days" },
];
const ANY = { value: "", label: "Any" };
const BLANK = { serverId: "", tag: "", kind: "", indexPattern: "", hours: "4", note: "" };

export function SilenceForm({ servers, knownTags }: { servers: Named[]; knownTags: string[] }): ReactNode {
  const nowMs = useNowMs();
  const { sendAndRefresh, pending, problem } = useRequest();
  const { draft, field, unplaced, reset } = useDraft(BLANK, problem);
  const server = servers.find(({ id }) => String(id) === draft.serverId);
  const scope = {
    tag: draft.tag || null,
    kind: (draft.kind || null) as AlertKind | null,
    indexPattern: draft.indexPattern.trim() || null,
  };
  const isFleetWide = !server && !scope.tag && /^[*.]*$/.test(scope.indexPattern ?? "");
  const summary = `${formatSilenceScope({ ...scope, serverName: server?.name ?? null })}, for ${HOURS.find(({ value }) => value === draft.hours)?.label}.`;

  async function add(): Promise<void> {
    const until = new Date(nowMs + Number(draft.hours) * HOUR_MS).toISOString();
    const silence = { ...scope, serverId: Number(draft.serverId) || null, until, note: draft.note };
    if (await sendAndRefresh("POST", "/alert-silences", silence)) reset();
  }

  // Enter in a field clicks this button too, and so also opens the dialog.
  const button = (
    <Button type="submit" variant="primary" icon={<BellOff />} busy={pending}>
      Silence
    </Button>
  );

  return (
    <Card title="New silence" description="An alert is silenced if it matches every field that you fill in.">
      <Form pending={pending} onSubmit={async () => isFleetWide || add()}>
        <CardBody>
          <div className="grid gap-4 sm:grid-cols-2 lg:grid-cols-4">
            <SelectField label="Server" options={[ANY, ...idOptions(servers)]} {...field("serverId")} />
            <SelectField label="Tag" options={[ANY, ...plainOptions(knownTags)]} {...field("tag")} />
            <SelectField
              label="Kind"
              options={[ANY, ...KIND_OPTIONS.filter(({ value }) => stepOf(value) !== "end")]}
              {...field("kind")}
            />
            <TextField
              label="Index or table"
              placeholder="Any, or a pattern such as orders_*"
              {...field("indexPattern")}
            />
            <SelectField label="For" options={HOURS} {...field("hours")} />
            <TextField
              label="Note"
              placeholder="The reason, for your colleagues"
              className="lg:col-span-3"
              {...field("note")}
            />
          </div>
          <ProblemNotice problem={unplaced} />
          <div className="flex flex-wrap items-center gap-3">
            {isFleetWide ? (
              <Confirm
                trigger={button}
                title="Silence the whole fleet?"
                confirmLabel="Silence every server"
                cancelLabel="Cancel"
                onConfirm={() => add().then(() => true)}
                pending={pending}
                problem={null}
              >
                {summary} This applies to every channel.
              </Confirm>
            ) : (
              button
            )}
            <p className="wrap-anywhere text-muted text-sm">{summary}</p>
          </div>
        </CardBody>
      </Form>
    </Card>
  );
}
