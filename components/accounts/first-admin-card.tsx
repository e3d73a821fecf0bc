"use client";

import type { ReactNode } from "react";
import { Form } from "../forms/form.tsx";
import { useDraft } from "../forms/use-draft.ts";
import { request } from "../live/request.ts";
import { useRequest } from "../live/use-request.ts";
import { Button } from "../ui/button.tsx";
import { Card, CardBody } from "../ui/card.tsx";
import { TextField } from "../ui/field.tsx";
import { ProblemNotice } from "../ui/notice.tsx";
import { NewPasswordField } from "./fields.tsx";

export function FirstAdminCard(): ReactNode {
  const { send, pending, problem } = useRequest();
  const { draft, field, unplaced } = useDraft({ email: "", name: "", password: "" }, problem);

  async function add(): Promise<void> {
    if ((await send("POST", "/users", { ...draft, role: "admin" })).problem) return;
    // Should this fail, the next page asks for the sign-in.
    await request("POST", "/session", { email: draft.email, password: draft.password });
    location.assign("/settings/users");
  }
  return (
    <Card
      title="There are no accounts"
      description="Without accounts, Leafwatch can be opened only from this machine, and everyone on it is an admin. To share it, add the first admin."
    >
      <Form pending={pending} onSubmit={add}>
        <CardBody>
          <div className="grid gap-4 sm:grid-cols-3">
            <TextField label="Email" type="email" autoComplete="username" {...field("email")} />
            <TextField label="Name" placeholder="Optional" {...field("name")} />
            <NewPasswordField label="Password" {...field("password")} />
          </div>
          <ProblemNotice problem={unplaced} />
          <div className="flex flex-wrap items-center gap-3">
            <Button type="submit" variant="primary" busy={pending}>
              Turn sign-in on
            </Button>
            <p className="text-muted text-sm">
              After this, everyone must sign in, and scripts and Prometheus need an API token.
            </p>
          </div>
        </CardBody>
      </Form>
    </Card>
  );
}
