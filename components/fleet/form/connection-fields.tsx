import type { ReactNode } from "react";
import { bindFields, type DraftProps } from "@/components/forms/bind-fields.ts";
import { StoredPasswordField } from "@/components/forms/stored-password-field.tsx";
import { SelectField, TextAreaField, TextField } from "@/components/ui/field.tsx";
import { plainOptions } from "@/components/ui/named.ts";
import { SSL_MODES, type SslMode } from "@/server/platform/connections/model.ts";
import type { ConnectionDraft } from "./connection-draft.ts";

const SSL_HINTS: Record<SslMode, string> = {
  disable: "Never encrypts.",
  allow: "Encrypts only if the server insists.",
  prefer: "Encrypts if the server supports it, without verifying its certificate.",
  require: "Always encrypts.",
  "verify-ca": "Always encrypts, and checks that the CA signed the server's certificate.",
  "verify-full": "Always encrypts, and checks both the certificate and the host name.",
};

export function ConnectionFields(props: DraftProps<ConnectionDraft> & { hasPassword: boolean }): ReactNode {
  const { draft } = props;
  const field = bindFields(props, ["connection."]);
  const showsCertificate =
    ["require", "verify-ca", "verify-full"].includes(draft.sslMode) ||
    draft.sslRootCertificate ||
    field("sslRootCertificate").error;
  return (
    <div className="grid gap-4 sm:grid-cols-2">
      <TextField label="Host" hint="A name, an address or a socket folder." {...field("host")} />
      <TextField label="Port" inputMode="numeric" {...field("port")} />
      <TextField label="User" hint="A member of pg_monitor is enough." {...field("user")} />
      <StoredPasswordField
        {...props}
        prefix="connection."
        keptHint="Leave blank to keep it. Type it again if the host, port or user changes."
      />
      <TextField
        label="Database"
        hint="Leafwatch connects to this one first, to list the other databases."
        {...field("database")}
      />
      <SelectField
        label="TLS mode"
        options={plainOptions(SSL_MODES)}
        hint={SSL_HINTS[draft.sslMode]}
        {...field("sslMode")}
      />
      {showsCertificate && (
        <TextAreaField
          label="CA certificate"
          className="sm:col-span-2"
          hint="The PEM text, not a path. Without one, verify-full trusts the system's roots."
          placeholder="-----BEGIN CERTIFICATE-----"
          {...field("sslRootCertificate")}
        />
      )}
    </div>
  );
}
