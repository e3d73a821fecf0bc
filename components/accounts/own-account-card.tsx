"use client";

import { type ReactNode, useState } from "react";
import { formatWaysIn, ROLE_LABELS, ROLE_MEANINGS } from "@/server/accounts/format.ts";
import type { User } from "@/server/accounts/model.ts";
import { hasRole, ROLES } from "@/server/platform/model/access.ts";
import { Form } from "../forms/form.tsx";
import { useDraft } from "../forms/use-draft.ts";
import { useRequest } from "../live/use-request.ts";
import { Button } from "../ui/button.tsx";
import { Card, CardBody } from "../ui/card.tsx";
import { type Fact, Facts } from "../ui/facts.tsx";
import { TextField } from "../ui/field.tsx";
import { ProblemNotice } from "../ui/notice.tsx";
import { NewPasswordField } from "./fields.tsx";

function PasswordForm(): ReactNode {
  const { send, pending, problem } = useRequest();
  const { draft, field, unplaced, reset } = useDraft({ currentPassword: "", newPassword: "" }, problem);
  const [isChanged, setIsChanged] = useState(false);

  async function change(): Promise<void> {
    const isDone = !(await send("PUT", "/session/password", draft)).problem;
    setIsChanged(isDone);
    if (isDone) reset();
  }
  return (
    <Form pending={pending} onSubmit={change}>
      <CardBody>
        <div className="grid gap-4 sm:grid-cols-2 lg:grid-cols-4 lg:gap-x-6">
          <TextField
            label="Current password"
            type="password"
            autoComplete="current-password"
            {...field("currentPassword")}
          />
          <NewPasswordField label="New password" {...field("newPassword")} />
        </div>
        <ProblemNotice problem={unplaced} />
        <div className="flex flex-wrap items-center gap-3">
          <Button type="submit" busy={pending}>
            Change password
          </Button>
          <p role="status" className="text-muted text-sm">
            {isChanged && "Changed. Your other browsers are signed out."}
          </p>
        </div>
      </CardBody>
    </Form>
  );
}

export function OwnAccountCard({ user }: { user: User }): ReactNode {
  const rights = ROLES.filter((role) => hasRole(user.role, role)).map((role) => ROLE_MEANINGS[role]);
  const facts: Fact[] = [
    ["Email", user.email],
    ["Role", ROLE_LABELS[user.role]],
    ["Signs in with", formatWaysIn(user)],
  ];
  return (
    <Card title="Your account" description={rights.join(" ")}>
      <CardBody>
        <Facts facts={user.name ? [["Name", user.name], ...facts] : facts} />
      </CardBody>
      {user.hasPassword && <PasswordForm />}
    </Card>
  );
}
