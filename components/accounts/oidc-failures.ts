const FAILURES = new Map([
  [
    "signup_disabled",
    "Your provider knows you, but Leafwatch has no account for your address. Ask an admin to add it.",
  ],
  ["account_disabled", "This account is disabled. Ask an admin."],
  ["email_not_found", "Your provider gave no email address. An admin should let it give the email scope."],
  ...["email_not_verified", "account_not_linked"].map((code): [string, string] => [
    code,
    "Your provider does not say that your address is verified. Verify it there, or ask an admin about LEAFWATCH_OIDC_TRUST_EMAIL.",
  ]),
  ["access_denied", "Your provider refused, or you cancelled."],
  ["no_answer", "Your provider did not answer. Try again."],
  ...["state_mismatch", "state_not_found"].map((code): [string, string] => [
    code,
    "It took too long, or was started in another browser. Try again.",
  ]),
]);

/** The code comes from the address, which anyone can write, so it is never shown. */
export function explainOidcFailure(code: string): string {
  return FAILURES.get(code) ?? "Try again. Leafwatch's log gives the cause.";
}
