import type { ReactNode } from "react";
import { errorUnder } from "@/components/forms/field-errors.ts";
import { CardBody } from "@/components/ui/card.tsx";
import { Disclosure } from "@/components/ui/disclosure.tsx";
import { Checkbox, SelectField, TextAreaField, TextField } from "@/components/ui/field.tsx";
import {
  CHANNEL_BINDINGS,
  DEFAULT_CONNECT_TIMEOUT_SECONDS,
  SESSION_TARGETS,
} from "@/server/platform/connections/model.ts";
import type { ConnectionDraft } from "./connection-draft.ts";

const TARGETS = SESSION_TARGETS.map((target) => ({ value: target, label: target }));
const BINDINGS = CHANNEL_BINDINGS.map((binding) => ({ value: binding, label: binding }));

interface AdvancedProps {
  draft: ConnectionDraft;
  errors: Record<string, string>;
  onChange: (change: Partial<ConnectionDraft>) => void;
}

export function OtherHosts({ draft, errors, onChange }: AdvancedProps): ReactNode {
  const error = errorUnder(errors, "connection.otherHosts");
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
            value={draft.otherHosts}
            error={error}
            onChange={(otherHosts) => onChange({ otherHosts })}
          />
          <SelectField
            label="Kind of host to accept"
            hint="libpq's target_session_attrs."
            value={draft.targetSessionAttrs}
            options={TARGETS}
            onChange={(targetSessionAttrs) => onChange({ targetSessionAttrs })}
          />
          <TextField
            label="Connect time-out (seconds)"
            hint="For each host. A paused serverless instance can take 30 seconds to resume."
            inputMode="numeric"
            value={draft.connectTimeoutSeconds}
            error={errors["connection.connectTimeoutSeconds"]}
            onChange={(connectTimeoutSeconds) => onChange({ connectTimeoutSeconds })}
          />
        </div>
      </CardBody>
    </Disclosure>
  );
}

export function TlsChecks({ draft, errors, onChange }: AdvancedProps): ReactNode {
  const isUsed = draft.sslHostName !== "" || draft.channelBinding !== "prefer";
  return (
    <Disclosure label="TLS host name and channel binding" reveals={isUsed}>
      <CardBody>
        <div className="grid gap-4 sm:grid-cols-2">
          <TextField
            label="TLS host name"
            hint="The name in the server's certificate, if the host above is a bare address."
            value={draft.sslHostName}
            error={errors["connection.sslHostName"]}
            onChange={(sslHostName) => onChange({ sslHostName })}
          />
          <SelectField
            label="Channel binding"
            hint="Ties the password exchange to this TLS connection."
            value={draft.channelBinding}
            options={BINDINGS}
            onChange={(channelBinding) => onChange({ channelBinding })}
          />
        </div>
      </CardBody>
    </Disclosure>
  );
}

export function ClientCertificate(props: AdvancedProps & { hasSslKey: boolean }): ReactNode {
  const { draft, errors, hasSslKey, onChange } = props;
  const hasError = Boolean(errorUnder(errors, "connection.sslCertificate", "connection.sslKey"));
  return (
    <Disclosure label={`Client certificate${hasSslKey ? " (stored)" : ""}`} reveals={hasError}>
      <CardBody>
        <div className="grid gap-4 sm:grid-cols-2">
          <TextAreaField
            label="Client certificate"
            hint="The PEM text, for a server that asks for one."
            placeholder="-----BEGIN CERTIFICATE-----"
            value={draft.sslCertificate}
            error={errors["connection.sslCertificate"]}
            onChange={(sslCertificate) => onChange({ sslCertificate })}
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
              value={draft.sslKey}
              error={errors["connection.sslKey"]}
              onChange={(sslKey) => onChange({ sslKey, removesSslKey: false })}
            />
            {hasSslKey && (
              <Checkbox
                label="Remove the stored key"
                checked={draft.removesSslKey}
                onChange={(removesSslKey) => onChange({ removesSslKey, sslKey: "" })}
              />
            )}
          </div>
        </div>
      </CardBody>
    </Disclosure>
  );
}
