import type { ReactNode } from "react";
import { bindFields, type DraftProps, errorUnder } from "@/components/forms/bind-fields.ts";
import { CardBody } from "@/components/ui/card.tsx";
import { Disclosure } from "@/components/ui/disclosure.tsx";
import { Checkbox, SelectField, TextAreaField, TextField } from "@/components/ui/field.tsx";
import { plainOptions } from "@/components/ui/named.ts";
import {
  CHANNEL_BINDINGS,
  DEFAULT_CONNECT_TIMEOUT_SECONDS,
  SESSION_TARGETS,
} from "@/server/platform/connections/model.ts";
import type { ConnectionDraft } from "./connection-draft.ts";

export function OtherHosts(props: DraftProps<ConnectionDraft>): ReactNode {
  const { draft } = props;
  const field = bindFields(props, ["connection."]);
  const isUsed =
    draft.otherHosts !== "" ||
    draft.targetSessionAttrs !== "any" ||
    draft.connectTimeoutSeconds !== String(DEFAULT_CONNECT_TIMEOUT_SECONDS);
  return (
    <Disclosure label="Several hosts and time-out" reveals={isUsed}>
      <CardBody>
        <div className="grid gap-4 sm:grid-cols-2">
          <TextField
            label="Other hosts"
            hint="Tried in order after the first. To count a standby's usage, add it as a server of its own."
            placeholder="db2:5432, db3:5432"
            {...field("otherHosts")}
          />
          <SelectField
            label="Kind of host to accept"
            hint="libpq's target_session_attrs."
            options={plainOptions(SESSION_TARGETS)}
            {...field("targetSessionAttrs")}
          />
          <TextField
            label="Connect time-out (seconds)"
            hint="For each host. A paused serverless instance can take 30 seconds to resume."
            inputMode="numeric"
            {...field("connectTimeoutSeconds")}
          />
        </div>
      </CardBody>
    </Disclosure>
  );
}

export function TlsChecks(props: DraftProps<ConnectionDraft>): ReactNode {
  const { draft } = props;
  const field = bindFields(props, ["connection."]);
  const isUsed = draft.sslHostName !== "" || draft.channelBinding !== "prefer";
  return (
    <Disclosure label="TLS host name and channel binding" reveals={isUsed}>
      <CardBody>
        <div className="grid gap-4 sm:grid-cols-2">
          <TextField
            label="TLS host name"
            hint="The name in the server's certificate, if the host above is a bare address."
            {...field("sslHostName")}
          />
          <SelectField
            label="Channel binding"
            hint="Ties the password exchange to this TLS connection."
            options={plainOptions(CHANNEL_BINDINGS)}
            {...field("channelBinding")}
          />
        </div>
      </CardBody>
    </Disclosure>
  );
}

export function ClientCertificate(props: DraftProps<ConnectionDraft> & { hasSslKey: boolean }): ReactNode {
  const { draft, errors, hasSslKey, edit } = props;
  const field = bindFields(props, ["connection."]);
  const hasError = Boolean(errorUnder(errors, "connection.sslCertificate", "connection.sslKey"));
  return (
    <Disclosure label={`Client certificate${hasSslKey ? " (stored)" : ""}`} reveals={hasError}>
      <CardBody>
        <div className="grid gap-4 sm:grid-cols-2">
          <TextAreaField
            label="Client certificate"
            hint="The PEM text, for a server that asks for one."
            placeholder="-----BEGIN CERTIFICATE-----"
            {...field("sslCertificate")}
          />
          <div className="flex flex-col gap-2">
            <TextAreaField
              label="Client key"
              hint={
                hasSslKey
                  ? "Leave blank to keep it. Paste it again if a host, port or user changes."
                  : "The PEM text, without a passphrase. Stored encrypted, and never shown again."
              }
              placeholder={hasSslKey && !draft.removesSslKey ? "Unchanged" : undefined}
              {...field("sslKey")}
              onChange={(sslKey) => edit({ sslKey, removesSslKey: false })}
            />
            {hasSslKey && (
              <Checkbox
                label="Remove the stored key"
                checked={draft.removesSslKey}
                onChange={(removesSslKey) => edit({ removesSslKey, sslKey: "" })}
              />
            )}
          </div>
        </div>
      </CardBody>
    </Disclosure>
  );
}
