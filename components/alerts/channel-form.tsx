"use client";

import { Trash2 } from "lucide-react";
import { useRouter } from "next/navigation";
import { type ReactNode, useTransition } from "react";
import { CHANNEL_KIND_LABELS } from "@/server/alerts/format.ts";
import type { Channel } from "@/server/alerts/model/channel.ts";
import { Conflicts } from "../forms/conflicts.tsx";
import { Form } from "../forms/form.tsx";
import { useRevealProblem } from "../forms/use-reveal-problem.ts";
import { useStoredForm } from "../forms/use-stored-form.ts";
import { useRequest } from "../live/use-request.ts";
import { PageHeader } from "../shell/page-header.tsx";
import { Button, ButtonLink } from "../ui/button.tsx";
import { Card, CardBody } from "../ui/card.tsx";
import { Confirm } from "../ui/confirm.tsx";
import { Checkbox, TextField } from "../ui/field.tsx";
import { Notice, ProblemNotice } from "../ui/notice.tsx";
import { Segmented } from "../ui/segmented.tsx";
import { Tag } from "../ui/status.tsx";
import { CHANNEL_RULES, type DraftProps } from "./channel-draft.ts";
import { DestinationFields } from "./destination-fields.tsx";
import { DigestCard, RoutingCard } from "./routing-cards.tsx";

const LIST = "/alerts/channels";
const TRAIL = [
  { href: "/alerts", label: "Alerts" },
  { href: LIST, label: "Channels" },
];
const KINDS = (["email", "slack", "webhook"] as const).map((value) => ({
  value,
  label: CHANNEL_KIND_LABELS[value],
}));

function RemoveChannel({ channel: { id, name } }: { channel: Channel }): ReactNode {
  const { send, pending, problem } = useRequest();
  async function remove(): Promise<boolean> {
    // A full load, since the router would keep the deleted page for the Back button.
    if (!(await send("DELETE", `/alert-channels/${id}`)).problem) location.replace(LIST);
    return false;
  }
  return (
    <Confirm
      trigger={<Button icon={<Trash2 />}>Remove</Button>}
      title={`Remove the channel ${name}?`}
      confirmLabel="Remove channel"
      onConfirm={remove}
      {...{ pending, problem }}
    >
      Its secrets, its delivery log and any messages that are waiting go with it.
    </Confirm>
  );
}

function DestinationCard({ stored, ...form }: DraftProps & { stored: Channel | undefined }): ReactNode {
  const { draft, errors, edit } = form;
  return (
    <Card
      title="Destination"
      description="Secrets are stored encrypted."
      actions={
        !stored && (
          <Segmented label="Kind" value={draft.kind} options={KINDS} onChange={(kind) => edit({ kind })} />
        )
      }
    >
      <CardBody>
        <TextField label="Name" value={draft.name} error={errors.name} onChange={(name) => edit({ name })} />
        <DestinationFields {...form} stored={stored} />
        {stored && (
          <Checkbox
            label="Enabled"
            hint="A disabled channel misses the alerts that are raised meanwhile."
            checked={draft.enabled}
            onChange={(enabled) => edit({ enabled })}
          />
        )}
      </CardBody>
    </Card>
  );
}

/** Adds a channel, or edits the one given. */
export function ChannelForm({ channel, knownTags }: { channel?: Channel; knownTags: string[] }): ReactNode {
  const router = useRouter();
  const state = useStoredForm(CHANNEL_RULES, `/alert-channels${channel ? `/${channel.id}` : ""}`, channel);
  const { draft, errors, edit, problem, stored } = state;
  const form: DraftProps = { draft, errors, edit };
  const element = useRevealProblem(problem);
  const [leaving, startLeaving] = useTransition();
  const pending = state.saving || leaving;

  async function save(): Promise<void> {
    if (await state.save()) startLeaving(() => router.push(LIST));
  }

  return (
    <Form
      ref={element}
      pending={pending}
      disabled={!state.isReady}
      onSubmit={save}
      className="mx-auto flex w-full max-w-3xl flex-col gap-5"
    >
      <PageHeader
        trail={TRAIL}
        title={channel ? "Edit channel" : "Add a channel"}
        badges={channel && <Tag>{CHANNEL_KIND_LABELS[channel.kind]}</Tag>}
        actions={channel && <RemoveChannel channel={channel} />}
      />
      <DestinationCard {...form} stored={stored} />
      <RoutingCard {...form} knownTags={knownTags} />
      <DigestCard {...form} />
      <Conflicts form={state} />
      {Object.keys(errors).length > 0 ? (
        <Notice tone="danger" role="alert" title="Correct the marked fields">
          {Object.values(errors).join("\n")}
        </Notice>
      ) : (
        <ProblemNotice problem={problem} />
      )}
      <div className="flex justify-end gap-2">
        <ButtonLink href={LIST}>Cancel</ButtonLink>
        <Button type="submit" variant="primary" busy={pending}>
          {channel ? "Save changes" : "Add channel"}
        </Button>
      </div>
    </Form>
  );
}
