"use client";

import type { ReactNode } from "react";
import type { User } from "@/server/model/account.ts";
import { Form } from "../forms/form.tsx";
import { useDraft } from "../forms/use-draft.ts";
import { useRequest } from "../live/use-request.ts";
import { Button, ButtonLink } from "../ui/button.tsx";
import { Card, CardBody } from "../ui/card.tsx";
import { Confirm } from "../ui/confirm.tsx";
import { Checkbox, TextField } from "../ui/field.tsx";
import { ProblemNotice } from "../ui/notice.tsx";
import { NewPasswordField, RoleField } from "./fields.tsx";

/** A whole load, since admins can take their own role away. */
function backToList(): void {
  location.assign("/settings/users");
}

function RemoveUser({ user }: { user: User }): ReactNode {
  const { send, pending, problem } = useRequest();
  async function remove(): Promise<boolean> {
    const isDone = !(await send("DELETE", `/users/${user.id}`)).problem;
    if (isDone) backToList();
    return isDone;
  }
  return (
    <Confirm
      trigger={<Button>Remove</Button>}
      title={`Remove ${user.email}?`}
      confirmLabel="Remove them"
      onConfirm={remove}
      {...{ pending, problem }}
    >
      They are signed out, and their tokens stop working. The audit log keeps what they did.
      {user.hasOidc && " If single sign-on admits new users, they can come back: disable them instead."}
    </Confirm>
  );
}

export function UserForm({ user }: { user: User }): ReactNode {
  const { send, pending, problem } = useRequest();
  const { name, role, isDisabled } = user;
  const { draft, field, unplaced } = useDraft({ name, role, isDisabled, password: "" }, problem);

  async function save(): Promise<void> {
    const change = { ...draft, password: draft.password || undefined };
    if (!(await send("PATCH", `/users/${user.id}`, change)).problem) backToList();
  }
  return (
    <Card title={user.email} actions={<RemoveUser user={user} />} className="wrap-anywhere">
      <Form pending={pending} onSubmit={save}>
        <CardBody>
          <div className="grid gap-4 sm:grid-cols-3">
            <TextField label="Name" placeholder="Optional" {...field("name")} />
            <RoleField {...field("role")} />
            <NewPasswordField
              label="New password"
              placeholder="Unchanged"
              hint="It signs them out everywhere."
              {...field("password")}
            />
          </div>
          <Checkbox
            label="Disabled"
            hint="They cannot sign in, and their tokens are refused, until this is taken back."
            checked={draft.isDisabled}
            onChange={field("isDisabled").onChange}
          />
          <ProblemNotice problem={unplaced} />
          <div className="flex gap-2">
            <Button type="submit" variant="primary" busy={pending}>
              Save
            </Button>
            <ButtonLink href="/settings/users">Cancel</ButtonLink>
          </div>
        </CardBody>
      </Form>
    </Card>
  );
}
