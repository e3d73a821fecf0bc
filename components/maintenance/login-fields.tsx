import type { ReactNode } from "react";
import type { Server } from "@/server/fleet/model/server.ts";
import { Checkbox, TextField } from "../ui/field.tsx";
import type { LoginDraft } from "./maintenance-draft.ts";
import type { MaintenanceFormState } from "./use-maintenance-form.ts";

export function LoginFields({ form, server }: { form: MaintenanceFormState; server: Server }): ReactNode {
  const {
    draft: { login },
    errors,
    stored,
  } = form;
  const hasPassword = stored.login?.hasPassword ?? false;
  const edit = (change: Partial<LoginDraft>): void => form.edit({ login: { ...login, ...change } });
  const bound = (name: "user" | "host" | "port"): Omit<Parameters<typeof TextField>[0], "label"> => ({
    value: login[name],
    error: errors[`login.${name}`],
    onChange: (text) => edit({ [name]: text }),
  });
  return (
    <>
      <div className="wrap-anywhere">
        <Checkbox
          label="Use a separate login"
          hint={`So that the monitoring login, ${server.connection.user}, can stay read-only. TLS is as for monitoring.`}
          checked={login.isOn}
          onChange={(isOn) => edit({ isOn })}
        />
      </div>
      {login.isOn && (
        <div className="grid gap-4 sm:grid-cols-2 sm:pl-6">
          <TextField label="User" hint="A preview tells whether it has the rights." {...bound("user")} />
          <div className="flex flex-col gap-2">
            <TextField
              label="Password"
              type="password"
              autoComplete="new-password"
              value={login.password}
              placeholder={hasPassword && !login.removesPassword ? "Unchanged" : undefined}
              hint={hasPassword ? "Leave blank to keep it." : "Stored encrypted, and never shown again."}
              error={errors["login.password"]}
              onChange={(password) => edit({ password, removesPassword: false })}
            />
            {hasPassword && (
              <Checkbox
                label="Remove the stored password"
                checked={login.removesPassword}
                onChange={(removesPassword) => edit({ removesPassword, password: "" })}
              />
            )}
          </div>
          <TextField
            label="Host"
            placeholder={server.connection.host}
            hint="Optional: the way past a pooler, to the same server."
            {...bound("host")}
          />
          <TextField
            label="Port"
            inputMode="numeric"
            placeholder={String(server.connection.port)}
            hint="Optional."
            {...bound("port")}
          />
        </div>
      )}
    </>
  );
}
