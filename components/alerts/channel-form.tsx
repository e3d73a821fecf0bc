"use client";

import { Trash2 } from "lucide-react";
import { useRouter } from "next/navigation";
import { type ReactNode, useTransition } from "react";
import { bindFields } from "@/components/forms/bind-fields.ts";
import { PageForm } from "@/components/forms/page-form.tsx";
import { ConfirmRequest } from "@/components/ui/confirm.tsx";
import { CHANNEL_KIND_LABELS } from "@/server/alerts/format.ts";
import type { Channel } from "@/server/alerts/model/channel.ts";
import { useStoredForm } from "../forms/use-stored-form.ts";
import { PageHeader } from "../shell/page-header.tsx";
import { Button } from "../ui/button.tsx";
import { Card, CardBody } from "../ui/card.tsx";
import { Checkbox, TextField } from "../ui/field.tsx";
import { Segmented } from "../ui/segmented.tsx";
import { Tag } from "../ui/status.tsx";
import { CHANNEL_RULES, type ChannelProps } from "./channel-draft.ts";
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
  return (
    <ConfirmRequest
      trigger={<Button icon={<Trash2 />}>Remove</Button>}
      title={`Remove the channel ${name}?`}
      confirmLabel="Remove channel"
      method="DELETE"
      path={`/alert-channels/${id}`}
      leaveTo={LIST}
    >
      This also deletes its secrets, its delivery log and any unsent messages.
    </ConfirmRequest>
  );
}

function DestinationCard({ stored, ...form }: ChannelProps & { stored: Channel | undefined }): ReactNode {
  const { draft, edit } = form;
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
        <TextField label="Name" {...bindFields(form)("name")} />
        <DestinationFields {...form} stored={stored} />
        {stored && (
          <Checkbox
            label="Enabled"
            hint="Alerts that are raised while a channel is disabled are not sent to it."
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
  const form = useStoredForm(CHANNEL_RULES, `/alert-channels${channel ? `/${channel.id}` : ""}`, channel);
  const [leaving, startLeaving] = useTransition();

  async function save(): Promise<void> {
    if (await form.save()) startLeaving(() => router.push(LIST));
  }

  return (
    <PageForm
      form={{ ...form, save, saving: form.saving || leaving }}
      backHref={LIST}
      submitLabel={channel ? "Save changes" : "Add channel"}
    >
      <PageHeader
        trail={TRAIL}
        title={channel ? "Edit channel" : "Add a channel"}
        badges={channel && <Tag>{CHANNEL_KIND_LABELS[channel.kind]}</Tag>}
        actions={channel && <RemoveChannel channel={channel} />}
      />
      <DestinationCard {...form} />
      <RoutingCard {...form} knownTags={knownTags} />
      <DigestCard {...form} />
    </PageForm>
  );
}
