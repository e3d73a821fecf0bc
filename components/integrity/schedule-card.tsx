"use client";

import type { ReactNode } from "react";
import { ownNode, type Server } from "@/server/fleet/model/server.ts";
import { formatSchedule } from "@/server/platform/format/times.ts";
import { Needs } from "../accounts/access.tsx";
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
import { type FormRules, useStoredForm } from "../forms/use-stored-form.ts";
import { Card, CardBody } from "../ui/card.tsx";
import { Checkbox } from "../ui/field.tsx";
import { TextLink } from "../ui/link.tsx";
import { ProblemNotice } from "../ui/notice.tsx";
import { describeCoverage } from "./coverage-words.ts";
import { integrityHref, type NodeCoverage } from "./integrity-view.ts";

interface Draft {
  isOn: boolean;
  integritySchedule: ScheduleDraft;
}

const RULES: FormRules<Server, Draft> = {
  method: "PATCH",
  labels: {
    isOn: "Check on a schedule",
    integritySchedule: {
      label: "Schedule",
      show: ({ isOn, integritySchedule }) => (isOn ? describeSchedule(integritySchedule) : "Off"),
    },
  },
  groups: (drafts) => [drafts.every(({ isOn }) => isOn) ? [] : ["isOn", "integritySchedule"]],
  draftOf: ({ integritySchedule }) => ({
    isOn: integritySchedule !== null,
    integritySchedule: scheduleDraft(integritySchedule ?? DAILY),
  }),
  // Saving a schedule restarts it, so one that is the same is not sent.
  bodyOf: (draft, stored) =>
    JSON.stringify(draft) === JSON.stringify(RULES.draftOf(stored))
      ? {}
      : { integritySchedule: draft.isOn ? scheduleOf(draft.integritySchedule) : null },
};

function ScheduleForm({ server }: { server: Server }): ReactNode {
  const form = useStoredForm(RULES, `/servers/${server.id}`, server);
  return (
    <Form
      pending={form.saving}
      disabled={!form.isReady}
      onSubmit={form.saveAndRefresh}
      className="flex flex-col gap-4 border-t p-4"
    >
      <Checkbox
        label="Check this server on a schedule"
        hint="Checks then also follow a collation change or a failover."
        checked={form.draft.isOn}
        onChange={(isOn) => form.edit({ isOn })}
      />
      {form.draft.isOn && (
        <div className="flex max-w-xl flex-col gap-4">
          <ScheduleFields form={form} path="integritySchedule" />
        </div>
      )}
      <Conflicts form={form} />
      {!(form.draft.isOn && errorUnder(form.errors, "integritySchedule")) && (
        <ProblemNotice problem={form.problem} />
      )}
      <SaveRow form={form}>Save schedule</SaveRow>
    </Form>
  );
}

function describeWhen({ integritySchedule, paused }: Server): string {
  if (!integritySchedule) return "Checks run only on request.";
  return `Checks run on a schedule: ${formatSchedule(integritySchedule)}.${paused ? " The server is paused, so none starts now." : ""}`;
}

function OtherNodes({ server, others }: ScheduleCardProps): ReactNode {
  const hasStandby =
    ownNode(server)?.role !== "standby" && others.some((node) => ownNode(node.server)?.role === "standby");
  return (
    <CardBody>
      <p className="max-w-4xl text-pretty text-sm">
        {hasStandby && "To keep the reads off the primary, set the schedule on a standby instead. "}A standby
        copies the faults that the primary writes. Damage to one node's storage, or a change of its collation
        library, shows only in that node's own checks.
      </p>
      <ul aria-label="Other nodes" className="wrap-anywhere flex flex-col gap-1 text-sm">
        {others.map(({ server: node, coverage }) => (
          <li key={node.id}>
            <TextLink href={`${integrityHref(node.id)}#schedule`}>{node.name}</TextLink>{" "}
            <span className="text-muted">
              ({ownNode(node)?.role ?? "never reached"}): {describeCoverage(coverage)} {describeWhen(node)}
            </span>
          </li>
        ))}
      </ul>
    </CardBody>
  );
}

interface ScheduleCardProps {
  server: Server;
  /** The other nodes of its cluster. */
  others: NodeCoverage[];
}

export function ScheduleCard({ server, others }: ScheduleCardProps): ReactNode {
  return (
    <Card
      id="schedule"
      title="Rolling checks"
      description="Each run starts with the indexes that have waited longest, and stops when the server's budget is spent. It keeps to the allowed hours."
    >
      <Needs
        role="admin"
        otherwise={
          <CardBody>
            <p className="text-sm">{describeWhen(server)} An admin can change that.</p>
          </CardBody>
        }
      >
        <ScheduleForm key={server.id} server={server} />
      </Needs>
      {others.length > 0 && <OtherNodes server={server} others={others} />}
    </Card>
  );
}
