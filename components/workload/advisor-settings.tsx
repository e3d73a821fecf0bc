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
import { SaveRow } from "../forms/save-row.tsx";
import { numberOrText } from "../forms/typed-values.ts";
import { type FormRules, useStoredForm } from "../forms/use-stored-form.ts";
import { useRequest } from "../live/use-request.ts";
import { Button } from "../ui/button.tsx";
import { Checkbox, TextField } from "../ui/field.tsx";
import { ProblemNotice } from "../ui/notice.tsx";

interface Draft {
  readsStatements: boolean;
  viewersSeeQueryText: boolean;
  isScheduled: boolean;
  advisorSchedule: ScheduleDraft;
  /** Empty for no limit. */
  maxMegabytes: string;
}

const MEGABYTE = 1024 * 1024;
const BUDGET_LABEL = "Storage budget, in MB";

const LABELS = {
  readsStatements: "Read pg_stat_statements on this server",
  viewersSeeQueryText: "Let viewers see query text",
  isScheduled: "Advise on a schedule",
};

/** What is no number stays text, so that it cannot lift the limit. */
function bytesOf(megabytes: string): number | string | null {
  if (megabytes.trim() === "") return null;
  const value = numberOrText(megabytes);
  return typeof value === "number" ? Math.round(value * MEGABYTE) : value;
}

function settingsOf({
  isScheduled,
  advisorSchedule,
  maxMegabytes,
  ...switches
}: Draft): Record<string, unknown> {
  return {
    ...switches,
    advisorMaxBytes: bytesOf(maxMegabytes),
    advisorSchedule: isScheduled ? scheduleOf(advisorSchedule) : null,
  };
}

const RULES: FormRules<Server, Draft> = {
  method: "PATCH",
  labels: {
    ...LABELS,
    maxMegabytes: { label: BUDGET_LABEL, show: ({ maxMegabytes }) => maxMegabytes || "No limit" },
    advisorSchedule: {
      label: "Schedule",
      show: ({ isScheduled, advisorSchedule }) => (isScheduled ? describeSchedule(advisorSchedule) : "Off"),
    },
  },
  groups: (drafts) => [
    drafts.every(({ isScheduled }) => isScheduled) ? [] : ["isScheduled", "advisorSchedule"],
  ],
  draftOf: ({ readsStatements, viewersSeeQueryText, advisorSchedule, advisorMaxBytes }) => ({
    maxMegabytes: advisorMaxBytes === null ? "" : String(advisorMaxBytes / MEGABYTE),
    ...{ readsStatements, viewersSeeQueryText },
    isScheduled: advisorSchedule !== null,
    advisorSchedule: scheduleDraft(advisorSchedule ?? DAILY),
  }),
  check: ({ maxMegabytes }): Record<string, string> =>
    typeof bytesOf(maxMegabytes) === "string"
      ? { advisorMaxBytes: "Give a number, such as 500, or leave it empty." }
      : {},
  // Saving a schedule restarts it, and saving the switch takes a snapshot, so only changes are sent.
  bodyOf(draft, stored) {
    const old = settingsOf(RULES.draftOf(stored));
    const changes = Object.entries(settingsOf(draft));
    return Object.fromEntries(
      changes.filter(([name, value]) => JSON.stringify(value) !== JSON.stringify(old[name])),
    );
  },
};

export function TurnOnButton({ serverId }: { serverId: number }): ReactNode {
  const { sendAndRefresh, pending, refreshing, problem } = useRequest();
  return (
    <>
      <ProblemNotice problem={problem} />
      <Button
        variant="primary"
        className="self-start"
        busy={pending || refreshing}
        onClick={() => sendAndRefresh("PATCH", `/servers/${serverId}`, { readsStatements: true })}
      >
        Turn on the advisor
      </Button>
    </>
  );
}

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
      <TextField
        label={BUDGET_LABEL}
        hint="The most that the suggested indexes may take together. Empty means no limit."
        inputMode="decimal"
        className="max-w-xl"
        value={form.draft.maxMegabytes}
        error={form.errors.advisorMaxBytes}
        onChange={(maxMegabytes) => form.edit({ maxMegabytes })}
      />
      <Conflicts form={form} />
      {!form.errors.advisorMaxBytes &&
        !(form.draft.isScheduled && errorUnder(form.errors, "advisorSchedule")) && (
          <ProblemNotice problem={form.problem} />
        )}
      <SaveRow form={form} variant="primary">
        Save settings
      </SaveRow>
    </Form>
  );
}
