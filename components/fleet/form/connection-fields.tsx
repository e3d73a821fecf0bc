import type { ReactNode } from "react";
import { Checkbox, SelectField, TextAreaField, TextField } from "@/components/ui/field.tsx";
import { SSL_MODES, type SslMode } from "@/server/platform/connections/model.ts";
import type { ConnectionDraft } from "./connection-draft.ts";

const SSL_HINTS: Record<SslMode, string> = {
  disable: "Never encrypts.",
  allow: "Encrypts only if the server insists.",
  prefer: "Encrypts if the server can, without checking who it is.",
  require: "Always encrypts.",
  "verify-ca": "Always encrypts, and checks that the CA signed the server's certificate.",
  "verify-full": "Always encrypts, and checks both the certificate and the host name.",
};

const SSL_OPTIONS = SSL_MODES.map((mode) => ({ value: mode, label: mode }));

interface ConnectionFieldsProps {
  draft: ConnectionDraft;
  hasPassword: boolean;
  errors: Record<string, string>;
  onChange: (change: Partial<ConnectionDraft>) => void;
}

function Password({ draft, hasPassword, errors, onChange }: ConnectionFieldsProps): ReactNode {
  return (
    <div className="flex flex-col gap-2">
      <TextField
        label="Password"
        type="password"
        autoComplete="new-password"
        value={draft.password}
        placeholder={hasPassword && !draft.removesPassword ? "Unchanged" : undefined}
        hint={
          hasPassword
            ? "Leave blank to keep it. Type it again if the host, port or user changes."
            : "Stored encrypted, and never shown again."
        }
        error={errors["connection.password"]}
        onChange={(password) => onChange({ password, removesPassword: false })}
      />
      {hasPassword && (
        <Checkbox
          label="Remove the stored password"
          checked={draft.removesPassword}
          onChange={(removesPassword) => onChange({ removesPassword, password: "" })}
        />
      )}
    </div>
  );
}

function Tls({ draft, errors, onChange }: ConnectionFieldsProps): ReactNode {
  const certificateError = errors["connection.sslRootCertificate"];
  const showsCertificate =
    ["require", "verify-ca", "verify-full"].includes(draft.sslMode) ||
    draft.sslRootCertificate ||
    certificateError;
  return (
    <>
      <SelectField
        label="TLS mode"
        value={draft.sslMode}
        options={SSL_OPTIONS}
        hint={SSL_HINTS[draft.sslMode]}
        error={errors["connection.sslMode"]}
        onChange={(sslMode) => onChange({ sslMode })}
      />
      {showsCertificate && (
        <TextAreaField
          label="CA certificate"
          className="sm:col-span-2"
          hint="The PEM text, not a path. Without one, verify-full trusts the system's roots."
          placeholder="-----BEGIN CERTIFICATE-----"
          value={draft.sslRootCertificate}
          error={certificateError}
          onChange={(sslRootCertificate) => onChange({ sslRootCertificate })}
        />
      )}
    </>
  );
}

export function ConnectionFields(props: ConnectionFieldsProps): ReactNode {
  const { draft, errors, onChange } = props;
  const bound = (
    field: "host" | "port" | "database" | "user",
  ): Omit<Parameters<typeof TextField>[0], "label"> => ({
    value: draft[field],
    error: errors[`connection.${field}`],
    onChange: (value) => onChange({ [field]: value }),
  });
  return (
    <div className="grid gap-4 sm:grid-cols-2">
      <TextField label="Host" hint="A name, an address or a socket folder." {...bound("host")} />
      <TextField label="Port" inputMode="numeric" {...bound("port")} />
      <TextField label="User" hint="A member of pg_monitor is enough." {...bound("user")} />
      <Password {...props} />
      <TextField
        label="Database"
        hint="Where Leafwatch connects first, to find the others."
        {...bound("database")}
      />
      <Tls {...props} />
    </div>
  );
}
