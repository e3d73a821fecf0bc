import { auditFailedSignIn } from "../audit/store.ts";
import type { Visit } from "../platform/http/visit.ts";
import type { Queries } from "../platform/store/store.ts";
import { findUser } from "./store/users.ts";

export const WAYS_IN = { password: "With a password.", oidc: "Through OIDC." };

const NO_ACCOUNT = "No account has that email address.";
const UNVERIFIED = "The provider has not verified the email address.";
const LOST_STATE = "The sign-in took too long, or was started in another browser.";

/** By our code for the failure, or the sign-in library's. */
const CAUSES = new Map([
  ["wrong_password", "The password was wrong."],
  ["too_many_tries", "There had been too many tries."],
  ["account_disabled", "The account is disabled."],
  ["signup_disabled", NO_ACCOUNT],
  ["email_not_found", "The provider gave no email address."],
  ["email_not_verified", UNVERIFIED],
  ["account_not_linked", UNVERIFIED],
  ["access_denied", "The provider refused, or the user cancelled."],
  ["no_answer", "The provider did not answer."],
  ["state_mismatch", LOST_STATE],
  ["state_not_found", LOST_STATE],
]);

interface FailedSignIn {
  way: keyof typeof WAYS_IN;
  email: string | null;
  code: string;
}

/** Stores nothing that the visitor wrote: what was typed as an email address may be a password. */
export async function recordFailedSignIn(
  db: Queries,
  { address }: Visit,
  { way, email, code }: FailedSignIn,
): Promise<void> {
  const user = email === null ? null : await findUser(db, { email });
  const cause =
    code === "wrong_password" && !user
      ? NO_ACCOUNT
      : (CAUSES.get(code) ?? "Leafwatch's log gives the cause.");
  await auditFailedSignIn(db, {
    actor: user?.email ?? "unknown",
    address,
    detail: `${WAYS_IN[way]} ${cause}`,
  });
}
