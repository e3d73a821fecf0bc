"use client";

import { type ReactNode, useState } from "react";
import { Form } from "@/components/forms/form.tsx";
import { useDraft } from "@/components/forms/use-draft.ts";
import { useRequest } from "@/components/live/use-request.ts";
import { Button } from "@/components/ui/button.tsx";
import { PANEL } from "@/components/ui/card.tsx";
import { TextField } from "@/components/ui/field.tsx";
import { Notice, ProblemNotice } from "@/components/ui/notice.tsx";

interface SignInScreenProps {
  /** The page to open afterwards. */
  next: string;
  offersOidc: boolean;
  oidcFailure: string | null;
}

export function SignInScreen({ next, offersOidc, oidcFailure }: SignInScreenProps): ReactNode {
  const { send, pending, problem } = useRequest();
  const { draft, field, unplaced } = useDraft({ email: "", password: "" }, problem);
  const [way, setWay] = useState<"password" | "oidc" | null>(null);

  async function signIn(): Promise<void> {
    setWay("password");
    // A whole load, since the layout too is drawn for the user.
    if (!(await send("POST", "/session", draft)).problem) location.replace(next);
  }
  async function goToProvider(): Promise<void> {
    setWay("oidc");
    const { value } = await send<{ url: string }>("POST", "/session/oidc", { next });
    if (value) location.assign(value.url);
  }

  return (
    <div className={`${PANEL} mx-auto mt-6 flex w-full max-w-sm flex-col gap-4 p-6 sm:mt-16`}>
      <h1 className="font-semibold text-2xl tracking-tight">Sign in</h1>
      {oidcFailure !== null && way === null && (
        <Notice tone="danger" role="alert" title="Single sign-on failed.">
          {explainOidcFailure(oidcFailure)}
        </Notice>
      )}
      <ProblemNotice problem={unplaced} />
      {offersOidc && (
        <>
          <Button variant="primary" busy={pending && way === "oidc"} onClick={goToProvider}>
            Use single sign-on
          </Button>
          <p className="flex items-center gap-3 text-muted text-xs before:grow before:border-t after:grow after:border-t">
            or
          </p>
        </>
      )}
      <Form pending={pending} onSubmit={signIn}>
        <div className="flex flex-col gap-4">
          <TextField label="Email" type="email" autoComplete="username" {...field("email")} />
          <TextField
            label="Password"
            type="password"
            autoComplete="current-password"
            {...field("password")}
          />
          <Button
            type="submit"
            variant={offersOidc ? "secondary" : "primary"}
            busy={pending && way === "password"}
          >
            Sign in
          </Button>
        </div>
      </Form>
      <p className="text-muted text-xs">
        Lost your password? An admin can set a new one. An admin who is locked out runs{" "}
        <code className="whitespace-nowrap">leafwatch users reset-admin</code>.
      </p>
    </div>
  );
}

const FAILURES = new Map([
  [
    "signup_disabled",
    "Your provider knows you, but Leafwatch has no account for your address. Ask an admin to add it.",
  ],
  ["account_disabled", "This account is disabled. Ask an admin."],
  [
    "email_not_found",
    "Your provider gave no email address. Ask an admin to allow the email scope for Leafwatch.",
  ],
  ...["email_not_verified", "account_not_linked"].map((code): [string, string] => [
    code,
    "Your provider does not say that your address is verified. Verify it there, or ask an admin about LEAFWATCH_OIDC_TRUST_EMAIL.",
  ]),
  ["access_denied", "Your provider refused, or you cancelled."],
  ["no_answer", "Your provider did not answer. Try again."],
  ...["state_mismatch", "state_not_found"].map((code): [string, string] => [
    code,
    "The sign-in took too long, or was started in another browser. Try again.",
  ]),
]);

/** The code comes from the address, which anyone can write, so it is never shown. */
function explainOidcFailure(code: string): string {
  return FAILURES.get(code) ?? "Try again. Leafwatch's log gives the cause.";
}
