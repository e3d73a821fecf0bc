"use client";

import { UserRoundPlus } from "lucide-react";
import type { ReactNode } from "react";
import type { Role } from "@/server/platform/model/access.ts";
import { Form } from "../forms/form.tsx";
import { useDraft } from "../forms/use-draft.ts";
import { useRequest } from "../live/use-request.ts";
import { Button } from "../ui/button.tsx";
import { Card, CardBody } from "../ui/card.tsx";
import { TextField } from "../ui/field.tsx";
import { ProblemNotice } from "../ui/notice.tsx";
import { NewPasswordField, RoleField } from "./fields.tsx";

const BLANK = { email: "", name: "", role: "viewer" as Role, password: "" };

export function NewUserForm({ offersOidc }: { offersOidc: boolean }): ReactNode {
  const { sendAndRefresh, pending, problem } = useRequest();
  const { draft, field, unplaced, reset } = useDraft(BLANK, problem);

  async function add(): Promise<void> {
    const password = offersOidc ? draft.password || null : draft.password;
    if (await sendAndRefresh("POST", "/users", { ...draft, password })) reset();
  }
  return (
    <Card
      title="New user"
      description="Leafwatch sends no email, so give the password to the user yourself. They can change it under Settings."
    >
      <Form pending={pending} onSubmit={add}>
        <CardBody>
          <div className="grid gap-4 sm:grid-cols-2 lg:grid-cols-4">
            <TextField label="Email" type="email" {...field("email")} />
            <TextField label="Name" placeholder="Optional" {...field("name")} />
            <RoleField {...field("role")} />
            <NewPasswordField
              label="Password"
              hint={offersOidc && "Leave it empty if they will use only single sign-on."}
              {...field("password")}
            />
          </div>
          <ProblemNotice problem={unplaced} />
          <Button
            type="submit"
            variant="primary"
            icon={<UserRoundPlus />}
            busy={pending}
            className="self-start"
          >
            Add user
          </Button>
        </CardBody>
      </Form>
    </Card>
  );
}
