"use client";

import type { ReactNode } from "react";
import { flatFields } from "@/components/forms/use-draft.ts";
import { inForce, type ThresholdSettings } from "@/server/thresholds/model.ts";
import { Needs } from "../accounts/access.tsx";
import { Conflicts } from "../forms/conflicts.tsx";
import { Form } from "../forms/form.tsx";
import { type FormRules, useStoredForm } from "../forms/use-stored-form.ts";
import { Button } from "../ui/button.tsx";
import { Card } from "../ui/card.tsx";
import { Disclosure } from "../ui/disclosure.tsx";
import { TextField } from "../ui/field.tsx";
import { ProblemNotice } from "../ui/notice.tsx";
import {
  fromDraft,
  THRESHOLD_FIELDS,
  THRESHOLD_NAMES,
  type ThresholdDraft,
  toDraft,
  toText,
} from "./threshold-draft.ts";

const SCOPES = {
  server: { path: "servers", inherited: "the defaults", reach: "every index of this server's cluster" },
  index: { path: "indexes", inherited: "inherited", reach: "this index and any partitions of it" },
};

interface ThresholdsCardProps {
  scope: keyof typeof SCOPES;
  id: number;
  settings: ThresholdSettings;
  /** On a tab of its own, it is not folded. */
  isOpen?: boolean;
}

const RULES: FormRules<ThresholdSettings, ThresholdDraft> = {
  method: "PUT",
  labels: Object.fromEntries(THRESHOLD_NAMES.map((name) => [name, THRESHOLD_FIELDS[name].label])),
  draftOf: ({ own }) => toDraft(own),
  bodyOf: (draft) => fromDraft(draft).own,
  check: (draft) => fromDraft(draft).errors,
};

function ThresholdsForm({ scope, id, settings }: ThresholdsCardProps): ReactNode {
  const form = useStoredForm(RULES, `/${SCOPES[scope].path}/${id}/thresholds`, settings);
  const { edit, errors, saving, isSaved } = form;
  const { field, unplaced } = flatFields(form);
  return (
    <Form
      pending={saving}
      disabled={!form.isReady}
      onSubmit={form.saveAndRefresh}
      className="flex flex-col gap-4 border-t p-4"
    >
      <p className="text-muted text-sm">
        They apply to {SCOPES[scope].reach}. An empty field inherits the value that it shows.
      </p>
      <div className="grid gap-4 sm:grid-cols-2 lg:grid-cols-4">
        {THRESHOLD_NAMES.map((name) => (
          <TextField
            key={name}
            {...THRESHOLD_FIELDS[name]}
            inputMode="decimal"
            placeholder={toText(name, form.stored.inherited[name])}
            {...field(name)}
          />
        ))}
      </div>
      <Conflicts form={form} />
      <ProblemNotice problem={unplaced} />
      <div className="flex flex-wrap items-center gap-2">
        <Button type="submit" variant="primary" busy={saving}>
          Save thresholds
        </Button>
        <Button onClick={() => edit(toDraft({}))}>Clear all</Button>
        <p role="status" className="text-muted text-sm">
          {isSaved && "Saved, and the findings were checked again."}
          {Object.keys(errors).length > 0 && "Not saved: see the marked fields."}
        </p>
      </div>
    </Form>
  );
}

function ThresholdList({ settings }: Pick<ThresholdsCardProps, "settings">): ReactNode {
  const thresholds = inForce(settings);
  return (
    <dl className="grid gap-4 border-t p-4 text-sm sm:grid-cols-2 lg:grid-cols-4">
      {THRESHOLD_NAMES.map((name) => (
        <div key={name}>
          <dt className="text-muted">{THRESHOLD_FIELDS[name].label}</dt>
          <dd className="tabular-nums">{toText(name, thresholds[name])}</dd>
        </div>
      ))}
    </dl>
  );
}

export function ThresholdsCard(props: ThresholdsCardProps): ReactNode {
  const { scope, id, settings, isOpen } = props;
  const folded = (label: string, content: ReactNode): ReactNode =>
    isOpen ? content : <Disclosure label={label}>{content}</Disclosure>;
  const changed = THRESHOLD_NAMES.flatMap((name) => {
    const value = settings.own[name];
    if (value === undefined) return [];
    const [subject, unit] = THRESHOLD_FIELDS[name].label.split(", in ");
    return `${subject?.toLowerCase()} ${toText(name, value)}${unit === "%" ? "" : " "}${unit}`;
  });
  return (
    <Card
      id="thresholds"
      title="Thresholds"
      description={`These decide when a finding opens. ${changed.length > 0 ? `Set here: ${changed.join(" · ")}` : `All are ${SCOPES[scope].inherited}`}.`}
    >
      <Needs role="operator" otherwise={folded("Show thresholds", <ThresholdList settings={settings} />)}>
        {folded("Change thresholds", <ThresholdsForm key={`${scope} ${id}`} {...props} />)}
      </Needs>
    </Card>
  );
}
