"use client";

import { KeyRound } from "lucide-react";
import { useRouter } from "next/navigation";
import { type ReactNode, useState } from "react";
import type { ApiToken, IssuedToken } from "@/server/accounts/model.ts";
import type { Role } from "@/server/platform/model/access.ts";
import { Form } from "../forms/form.tsx";
import { useDraft } from "../forms/use-draft.ts";
import { useRequest } from "../live/use-request.ts";
import { Button } from "../ui/button.tsx";
import { Card, CardBody } from "../ui/card.tsx";
import { CodeBlock } from "../ui/code-block.tsx";
import { SelectField, TextField } from "../ui/field.tsx";
import { ProblemNotice } from "../ui/notice.tsx";
import { useRole } from "./access.tsx";
import { RoleField } from "./fields.tsx";

const LIFETIMES = [
  { value: "7", label: "In a week" },
  { value: "30", label: "In 30 days" },
  { value: "90", label: "In 90 days" },
  { value: "365", label: "In a year" },
  { value: "", label: "Never" },
];
const BLANK = { name: "", role: "viewer" as Role, expiresInDays: "" };

export function TokenForm({ tokens }: { tokens: ApiToken[] }): ReactNode {
  const router = useRouter();
  const { send, pending, problem } = useRequest();
  const { draft, field, unplaced, reset } = useDraft(BLANK, problem);
  const [issued, setIssued] = useState<IssuedToken | null>(null);

  async function add(): Promise<void> {
    const wanted = { ...draft, expiresInDays: Number(draft.expiresInDays) || null };
    const { value } = await send<IssuedToken>("POST", "/tokens", wanted);
    if (!value) return;
    setIssued(value);
    reset();
    router.refresh();
  }
  return (
    <Card title="New token" description="Send it in the header Authorization: Bearer TOKEN.">
      <Form pending={pending} onSubmit={add}>
        <CardBody>
          <div className="grid gap-4 sm:grid-cols-3">
            <TextField label="What it is for" placeholder="Prometheus" {...field("name")} />
            <RoleField most={useRole()} {...field("role")} />
            <SelectField label="Expires" options={LIFETIMES} {...field("expiresInDays")} />
          </div>
          <ProblemNotice problem={unplaced} />
          <Button type="submit" variant="primary" icon={<KeyRound />} busy={pending} className="self-start">
            Make token
          </Button>
        </CardBody>
      </Form>
      <div role="status">
        {issued && tokens.some(({ id }) => id === issued.id) && (
          <CardBody>
            <p className="wrap-anywhere font-medium text-sm">
              Copy the token for {issued.name} now. It is never shown again.
            </p>
            <CodeBlock language="token" text={issued.secret} />
          </CardBody>
        )}
      </div>
    </Card>
  );
}
