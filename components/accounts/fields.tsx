import type { ComponentProps, ReactNode } from "react";
import { ROLE_LABELS, ROLE_MEANINGS } from "@/server/accounts/format.ts";
import { MIN_PASSWORD_LENGTH } from "@/server/accounts/model.ts";
import { hasRole, ROLES, type Role } from "@/server/platform/model/access.ts";
import { SelectField, TextField } from "../ui/field.tsx";

interface RoleFieldProps {
  value: Role;
  error?: string;
  onChange: (role: Role) => void;
  /** The highest on offer. */
  most?: Role;
}

export function RoleField({ most = "admin", ...field }: RoleFieldProps): ReactNode {
  const options = ROLES.filter((role) => hasRole(most, role)).map((value) => ({
    value,
    label: ROLE_LABELS[value],
  }));
  return <SelectField label="Role" hint={ROLE_MEANINGS[field.value]} options={options} {...field} />;
}

export function NewPasswordField({ hint, ...field }: ComponentProps<typeof TextField>): ReactNode {
  return (
    <TextField
      type="password"
      autoComplete="new-password"
      hint={
        <>
          At least {MIN_PASSWORD_LENGTH} characters. {hint}
        </>
      }
      {...field}
    />
  );
}
