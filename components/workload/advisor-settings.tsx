"use client";

import type { ReactNode } from "react";
import type { Server } from "@/server/fleet/model/server.ts";
import {
  DAILY,
  describeSchedule,
  type ScheduleDraft,
  scheduleDraft,
  scheduleOf,
} from "../fleet/form/draft.ts";
import { ScheduleFields } from "../fleet/form/schedule-fields.tsx";
import { errorUnder } from "../forms/bind-fields.ts";
import { Conflicts } from "../forms/conflicts.tsx";
import { Form } from "../forms/form.tsx";
import { type FormRules, useStoredForm } from "../forms/use-stored-form.ts";
import { Button } from "../ui/button.tsx";
import { Checkbox } from "../ui/field.tsx";
import { ProblemNotice } from "../ui/notice.tsx";

interface Draft {
  readsStatements: boolean;
  viewersSeeQueryText: boolean;
  isScheduled: boolean;
  advisorSchedule: ScheduleDraft;
}

const LABELS = {
  readsStatements: "Read pg_stat_statements on this server",
  viewersSeeQueryText: "Let viewers see query text",
  isScheduled: "Advise on a schedule",
};

function settingsOf({ isScheduled, advisorSchedule, ...switches }: Draft): Record<string, unknown> {
  return { ...switches, advisorSchedule: isScheduled ? scheduleOf(advisorSchedule) : null };
}

const RULES: FormRules<Server, Draft> = {
  method: "PATCH",
  labels: {
    ...LABELS,
    advisorSchedule: {
      label: "Schedule",
      show: ({ isScheduled, advisorSchedule }) => (isScheduled ? describeSchedule(advisorSchedule) : "Off"),
    },
  },
  groups: (drafts) => [
    drafts.every(({ isScheduled }) => isScheduled) ? [] : ["isScheduled", "advisorSchedule"],
  ],
  draftOf: ({ readsStatements, viewersSeeQueryText, advisorSchedule }) => ({
    ...{ readsStatements, viewersSeeQueryText },
    isScheduled: advisorSchedule !== null,
    advisorSchedule: scheduleDraft(advisorSchedule ?? DAILY),
  }),
  // Saving a schedule restarts it, and saving the switch takes a snapshot, so only changes are sent.
  bodyOf(draft, stored) {
    const old = settingsOf(RULES.draftOf(stored));
    const changes = Object.entries(settingsOf(draft));
    return Object.fromEntries(
      changes.filter(([name, value]) => JSON.stringify(value) !== JSON.stringify(old[name])),
    );
  },
};

export function AdvisorSettings({ server }: { server: Server }): ReactNode {
  const form = useStoredForm(RULES, `/servers/${server.id}`, server);
  const box = (name: keyof typeof LABELS, hint: string): ReactNode => (
    <Checkbox
      label={LABELS[name]}
      hint={hint}
      checked={form.draft[name]}
      onChange={(checked) => form.edit({ [name]: checked })}
    />
  );
  return (
    <Form
      pending={form.saving}
      disabled={!form.isReady}
      onSubmit={form.saveAndRefresh}
      className="flex flex-col gap-4 p-4"
    >
      {box(
        "readsStatements",
        "Each snapshot then reads it. Turn it on for each standby that takes queries, too.",
      )}
      {box(
        "viewersSeeQueryText",
        "Operators and admins always see it. In a cluster, every node that is read must allow it.",
      )}
      {box(
        "isScheduled",
        "While statements are read. It keeps to the server's budget and its allowed hours.",
      )}
      {form.draft.isScheduled && (
        <div className="flex max-w-xl flex-col gap-4">
          <ScheduleFields form={form} path="advisorSchedule" />
        </div>
      )}
      <Conflicts form={form} />
      {!(form.draft.isScheduled && errorUnder(form.errors, "advisorSchedule")) && (
        <ProblemNotice problem={form.problem} />
      )}
      <div className="flex flex-wrap items-center gap-2">
        <Button type="submit" variant="primary" busy={form.saving}>
          Save settings
        </Button>
        <p role="status" className="text-muted text-sm">
          {form.isSaved && "Saved."}
        </p>
      </div>
    </Form>
  );
}
