import type { ReactNode } from "react";
import { Checkbox, TextField } from "@/components/ui/field.tsx";
import type { DraftProps } from "./bind-fields.ts";

interface StoredPasswordProps extends DraftProps<{ password: string; removesPassword: boolean }> {
  /** Where the request has the password, such as "connection.". */
  prefix: string;
  hasPassword: boolean;
  /** Shown while a password is stored. */
  keptHint: string;
}

export function StoredPasswordField(props: StoredPasswordProps): ReactNode {
  const { draft, errors, edit, prefix, hasPassword, keptHint } = props;
  return (
    <div className="flex flex-col gap-2">
      <TextField
        label="Password"
        type="password"
        autoComplete="new-password"
        value={draft.password}
        placeholder={hasPassword && !draft.removesPassword ? "Unchanged" : undefined}
        hint={hasPassword ? keptHint : "Stored encrypted, and never shown again."}
        error={errors[`${prefix}password`]}
        onChange={(password) => edit({ password, removesPassword: false })}
      />
      {hasPassword && (
        <Checkbox
          label="Remove the stored password"
          checked={draft.removesPassword}
          onChange={(removesPassword) => edit({ removesPassword, password: "" })}
        />
      )}
    </div>
  );
}
