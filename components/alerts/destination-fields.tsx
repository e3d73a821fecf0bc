import type { ReactNode } from "react";
import { bindFields } from "@/components/forms/bind-fields.ts";
import type { Channel, Smtp } from "@/server/alerts/model/channel.ts";
import { Button } from "../ui/button.tsx";
import { SelectField, TextField } from "../ui/field.tsx";
import type { ChannelProps } from "./channel-draft.ts";

type Props = ChannelProps & { stored: Channel | undefined };

const TLS_OPTIONS = [
  { value: "starttls", label: "STARTTLS" },
  { value: "tls", label: "TLS" },
  { value: "none", label: "None" },
] as const;
const USUAL_PORTS: Record<Smtp["tls"], string> = { starttls: "587", tls: "465", none: "25" };
const KEPT = "Leave it blank to keep the stored one.";

function MailFields(props: Props): ReactNode {
  const { draft, edit, stored } = props;
  const field = bindFields(props, ["smtp.", ""]);
  return (
    <>
      <TextField label="To" hint="Separate addresses with commas." {...field("to")} />
      <TextField label="From" placeholder="leafwatch@example.com" {...field("from")} />
      <div className="grid gap-4 sm:grid-cols-[1fr_9rem_7rem]">
        <TextField label="SMTP host" {...field("host")} />
        <SelectField
          label="Encryption"
          value={draft.tls}
          options={TLS_OPTIONS}
          onChange={(tls) =>
            edit({ tls, port: draft.port === USUAL_PORTS[draft.tls] ? USUAL_PORTS[tls] : draft.port })
          }
        />
        <TextField label="Port" inputMode="numeric" {...field("port")} />
      </div>
      <div className="grid gap-4 sm:grid-cols-2">
        <TextField
          label="User"
          hint={
            draft.tls === "none" && draft.user
              ? "The login will be sent unencrypted."
              : "Leave it blank to send without logging in."
          }
          {...field("user")}
        />
        <TextField
          label="Password"
          type="password"
          autoComplete="new-password"
          hint={stored?.smtp?.user ? KEPT : undefined}
          {...field("password")}
        />
      </div>
    </>
  );
}

function newSecret(): string {
  return `whsec_${btoa(String.fromCharCode(...crypto.getRandomValues(new Uint8Array(32))))}`;
}

export function DestinationFields(props: Props): ReactNode {
  const { draft, edit, stored } = props;
  const field = bindFields(props);
  if (draft.kind === "email") return <MailFields {...props} />;
  const purpose =
    draft.kind === "slack"
      ? "A Slack incoming webhook, or one of a Slack-compatible service."
      : "Leafwatch posts JSON to this URL, and does not follow redirects.";
  return (
    <>
      <TextField
        label="URL"
        placeholder={stored ? `${stored.origin}/…` : "https://"}
        hint={stored ? KEPT : `${purpose} After you save, only its host is shown.`}
        {...field("url")}
      />
      {draft.kind === "webhook" && (
        <div className="flex items-start gap-2">
          <TextField
            label="Signing secret"
            className="grow"
            hint={
              stored && !draft.signingSecret ? KEPT : "Copy it to the receiver now. It is not shown again."
            }
            {...field("signingSecret")}
          />
          <Button className="mt-6.5" onClick={() => edit({ signingSecret: newSecret() })}>
            Generate
          </Button>
        </div>
      )}
    </>
  );
}
