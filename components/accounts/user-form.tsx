"use client";

import type { ReactNode } from "react";
import { ROLE_LABELS } from "@/server/accounts/format.ts";
import type { User } from "@/server/accounts/model.ts";
import { Conflicts } from "../forms/conflicts.tsx";
import { Form } from "../forms/form.tsx";
import { secret } from "../forms/merge.ts";
import { flatFields } from "../forms/use-draft.ts";
import { type FormRules, useStoredForm } from "../forms/use-stored-form.ts";
import { useRequest } from "../live/use-request.ts";
import { Button, ButtonLink } from "../ui/button.tsx";
import { Card, CardBody } from "../ui/card.tsx";
import { Confirm } from "../ui/confirm.tsx";
import { Checkbox, TextField } from "../ui/field.tsx";
import { ProblemNotice } from "../ui/notice.tsx";
import { NewPasswordField, RoleField } from "./fields.tsx";

type UserDraft = Pick<User, "name" | "role" | "isDisabled"> & { password: string };

interface UserProps {
  user: User;
  /** The account of the admin who is looking at it. */
  isSelf: boolean;
}

const RULES: FormRules<User, UserDraft> = {
  method: "PATCH",
  labels: {
    name: "Name",
    role: { label: "Role", show: ({ role }) => ROLE_LABELS[role] },
    isDisabled: "Disabled",
    password: secret("New password", ({ password }) => password),
  },
  draftOf: ({ name, role, isDisabled }) => ({ name, role, isDisabled, password: "" }),
  bodyOf: (draft) => ({ ...draft, password: draft.password || undefined }),
  changesSecret: ({ password }) => password !== "",
};

/** A whole load, since admins can take their own role away. */
function backToList(): void {
  location.assign("/settings/users");
}

function RemoveUser({ user, isSelf }: UserProps): ReactNode {
  const { send, pending, problem } = useRequest();
  async function remove(): Promise<boolean> {
    const isDone = !(await send("DELETE", `/users/${user.id}`)).problem;
    if (isDone) backToList();
    return isDone;
  }
  return (
    <Confirm
      trigger={<Button>Remove</Button>}
      title={isSelf ? "Remove your own account?" : `Remove ${user.email}?`}
      confirmLabel={isSelf ? "Remove my account" : "Remove user"}
      onConfirm={remove}
      {...{ pending, problem }}
    >
      {isSelf
        ? "You are signed out, and your tokens stop working. The audit log keeps what you did."
        : "They are signed out, and their tokens stop working. The audit log keeps what they did."}
      {user.hasOidc &&
        !isSelf &&
        " If single sign-on creates accounts for new users, they could sign in again. To prevent that, disable the account instead."}
    </Confirm>
  );
}

/** What admins are asked before they take away their own access. Null if the draft leaves it. */
function lockOutOf({
  role,
  isDisabled,
}: UserDraft): { title: string; action: string; effect: string } | null {
  if (isDisabled)
    return {
      title: "Disable your own account?",
      action: "Disable my account",
      effect: "You are signed out at once, and your tokens are refused.",
    };
  if (role === "admin") return null;
  return {
    title: "Give up your admin role?",
    action: "Give up the role",
    effect: `You and your tokens will have only the rights of the ${role} role.`,
  };
}

export function UserForm({ user, isSelf }: UserProps): ReactNode {
  const form = useStoredForm(RULES, `/users/${user.id}`, user);
  const { draft, saving } = form;
  const { field, unplaced } = flatFields(form);
  const lockOut = isSelf ? lockOutOf(draft) : null;

  /** True closes the dialog, so that a refusal or a conflict can be seen in the form. */
  async function save(): Promise<true> {
    if (await form.save()) backToList();
    return true;
  }
  const saveButton = (
    <Button type="submit" variant="primary" busy={saving}>
      Save
    </Button>
  );
  return (
    <Card title={user.email} actions={<RemoveUser {...{ user, isSelf }} />} className="wrap-anywhere">
      <Form pending={saving} disabled={!form.isReady} onSubmit={async () => lockOut ?? save()}>
        <CardBody>
          <div className="grid gap-4 sm:grid-cols-3">
            <TextField label="Name" placeholder="Optional" {...field("name")} />
            <RoleField {...field("role")} />
            <NewPasswordField
              label="New password"
              placeholder="Unchanged"
              hint={`A new password signs ${isSelf ? "you" : "them"} out everywhere.`}
              {...field("password")}
            />
          </div>
          <Checkbox
            label="Disabled"
            hint={`${isSelf ? "You cannot sign in, and your" : "They cannot sign in, and their"} tokens are refused, until the account is enabled again.`}
            checked={draft.isDisabled}
            onChange={field("isDisabled").onChange}
          />
          <Conflicts form={form} />
          <ProblemNotice problem={unplaced} />
          <div className="flex gap-2">
            {lockOut ? (
              <Confirm
                trigger={saveButton}
                title={lockOut.title}
                confirmLabel={lockOut.action}
                onConfirm={save}
                pending={saving}
                problem={null}
              >
                {lockOut.effect} Only another admin can undo that.
              </Confirm>
            ) : (
              saveButton
            )}
            <ButtonLink href="/settings/users">Cancel</ButtonLink>
          </div>
        </CardBody>
      </Form>
    </Card>
  );
}
