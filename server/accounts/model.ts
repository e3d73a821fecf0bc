import { z } from "zod";
import { type Actor, ROLES, type Role } from "../platform/model/access.ts";
import { intactText, text } from "../platform/model/inputs.ts";

export const MIN_PASSWORD_LENGTH = 12;
export const MAX_PASSWORD_LENGTH = 128;

const email = text(254).trim().toLowerCase().pipe(z.email("Give an email address, such as dba@example.com."));
const password = intactText(MAX_PASSWORD_LENGTH).min(
  MIN_PASSWORD_LENGTH,
  `Use at least ${MIN_PASSWORD_LENGTH} characters.`,
);
const typedPassword = text(MAX_PASSWORD_LENGTH).min(1, "Give the password.");
const role = z.enum(ROLES, `Choose one of ${ROLES.join(", ")}.`);
const label = intactText(100)
  .trim()
  .regex(/^\P{Cc}*$/u, "Write it on one line.");

export interface User {
  id: number;
  email: string;
  /** May be empty. */
  name: string;
  role: Role;
  isDisabled: boolean;
  hasPassword: boolean;
  /** Has signed in through the OIDC provider. */
  hasOidc: boolean;
  createdAt: string;
  lastSignInAt: string | null;
}

export const newUserInput = z.strictObject({
  email,
  name: label.default(""),
  role,
  /** Null for someone who signs in through OIDC alone. */
  password: password.nullable().default(null),
});
export type NewUser = z.output<typeof newUserInput>;

/** A new password, or none, ends the user's sessions. */
export const userChangeInput = z
  .strictObject({ name: label, role, isDisabled: z.boolean(), password: password.nullable() })
  .partial();
export type UserChange = z.output<typeof userChangeInput>;

export interface ApiToken {
  id: number;
  name: string;
  /** It acts with the lesser of this and its owner's role. */
  role: Role;
  /** The token's first characters. */
  prefix: string;
  userId: number;
  userEmail: string;
  createdAt: string;
  expiresAt: string | null;
  /** To the minute. */
  lastUsedAt: string | null;
}

export interface IssuedToken extends ApiToken {
  /** Shown this once. Only its hash is stored. */
  secret: string;
}

const days = "Give a whole number of days from 1 to 3650.";

export const newTokenInput = z.strictObject({
  name: label.min(1, "Say what it is for."),
  role: role.default("viewer"),
  expiresInDays: z.int(days).min(1, days).max(3650, days).nullable().default(null),
});
export type NewToken = z.output<typeof newTokenInput>;

export interface Session {
  /** Null for nobody. */
  actor: Actor | null;
  user: User | null;
  offersOidc: boolean;
}

export const signInInput = z.strictObject({ email, password: typedPassword });
export type SignIn = z.output<typeof signInInput>;

export const passwordChangeInput = z.strictObject({ currentPassword: typedPassword, newPassword: password });
export type PasswordChange = z.output<typeof passwordChangeInput>;

/** Where to go after signing in: a page of ours, since a link from anywhere may have named it. */
export function ownPage(wanted: unknown): string {
  const base = "http://leafwatch.invalid";
  if (typeof wanted !== "string" || !wanted.startsWith("/") || !URL.canParse(wanted, base)) return "/";
  const { origin, pathname, search } = new URL(wanted, base);
  return origin === base && !/^\/(\/|sign-in\b|api\/)/.test(pathname) ? pathname + search : "/";
}

export const oidcStartInput = z.strictObject({ next: text(2048).optional() });
