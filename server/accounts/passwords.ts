import { createHash } from "node:crypto";
import { isIPv6 } from "node:net";
import type { Visit } from "../platform/http/visit.ts";
import { Problem } from "../platform/model/problem.ts";
import type { Queries } from "../platform/store/store.ts";
import { countAttempt, forgetAttempts, refundAttempt } from "./store/users.ts";

// better-auth takes a while to load, and most commands never need it.

export async function hashPassword(password: string): Promise<string> {
  return (await import("better-auth/crypto")).hashPassword(password);
}

export async function isPasswordOf(hash: string, password: string): Promise<boolean> {
  return (await import("better-auth/crypto")).verifyPassword({ hash, password });
}

const WINDOW_SECONDS = 15 * 60;

/** How many failures are allowed in one window. */
export const ATTEMPT_LIMITS = { emailAndAddress: 5, address: 30, email: 50, oidcStarts: 300 };

/** Hashed, since people type passwords into the wrong field. */
function emailKey(email: string): string {
  return `email ${createHash("sha256").update(email).digest("hex")}`;
}

/** One IPv6 subscriber has a whole /64 to choose from. */
export function networkOf(address: string): string {
  if (!isIPv6(address)) return address;
  const [head = [], tail = []] = new URL(`http://[${address.replace(/%.*/, "")}]`).hostname
    .slice(1, -1)
    .split("::")
    .map((groups) => (groups ? groups.split(":") : []));
  const groups = [...head, ...Array(8 - head.length - tail.length).fill("0"), ...tail];
  return `${groups.slice(0, 4).join(":")}::/64`;
}

async function spend(db: Queries, visit: Visit, key: string, limit: number): Promise<void> {
  const { count, secondsLeft } = await countAttempt(db, key, WINDOW_SECONDS);
  if (count <= limit) return;
  visit.reply.set("retry-after", String(secondsLeft));
  const minutes = Math.ceil(secondsLeft / 60);
  throw new Problem("too-many-requests", "There have been too many tries.", {
    fix: `Try again in ${minutes === 1 ? "a minute" : `${minutes} minutes`}.`,
  });
}

/** Counts the attempt before checking it, so that parallel guesses cannot pass the limit. A right password is not counted. */
export async function limitingGuesses<Result>(
  db: Queries,
  visit: Visit,
  email: string,
  check: () => Promise<Result>,
): Promise<Result> {
  const address = `address ${networkOf(visit.address)}`;
  const both = `${emailKey(email)} ${address};`;
  // The narrowest limit comes first, so that a blocked guesser does not use up the wider ones.
  await spend(db, visit, both, ATTEMPT_LIMITS.emailAndAddress);
  await spend(db, visit, address, ATTEMPT_LIMITS.address);
  await spend(db, visit, emailKey(email), ATTEMPT_LIMITS.email);
  const result = await check();
  await forgetAttempts(db, both);
  await refundAttempt(db, address);
  await refundAttempt(db, emailKey(email));
  return result;
}

/** Each start stores a row, and anyone may ask for one. */
export function limitOidcStarts(db: Queries, visit: Visit): Promise<void> {
  return spend(db, visit, `oidc ${networkOf(visit.address)}`, ATTEMPT_LIMITS.oidcStarts);
}

export function forgetGuesses(db: Queries, email: string): Promise<void> {
  return forgetAttempts(db, emailKey(email));
}
