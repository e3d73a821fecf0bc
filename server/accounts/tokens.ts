import { createHash, randomBytes } from "node:crypto";
import { audit } from "../audit/store.ts";
import type { Call } from "../platform/feature.ts";
import { type Actor, hasRole } from "../platform/model/access.ts";
import type { Page, PageQuery } from "../platform/model/paging.ts";
import { fieldProblem, Problem } from "../platform/model/problem.ts";
import { DAY_MS } from "../platform/model/time.ts";
import type { Store } from "../platform/store/store.ts";
import type { ApiToken, IssuedToken, NewToken, User } from "./model.ts";
import { deleteToken, findToken, insertToken, listTokens, noteTokenUse } from "./store/tokens.ts";
import { findUser } from "./store/users.ts";

const PREFIX_LENGTH = 9;
const USE_NOTED_EVERY_MS = 60_000;

/** A token is 256 random bits, so a fast hash is as good as a slow one. */
function hashOf(secret: string): string {
  return createHash("sha256").update(secret).digest("hex");
}

function needsSession(): Problem {
  return new Problem("forbidden", "A token cannot do that.", {
    fix: "Sign in and open Settings, or use `leafwatch tokens`.",
  });
}

export function listOwnTokens({ store: { db }, actor }: Call, query: PageQuery): Promise<Page<ApiToken>> {
  return listTokens(db, actor.role === "admin" ? query : { ...query, userId: actor.userId ?? 0 });
}

export async function addToken({ store: { db }, actor }: Call, wanted: NewToken): Promise<IssuedToken> {
  const { name, role, expiresInDays } = wanted;
  const { userId } = actor;
  // Otherwise a stolen token could outlive its revocation through one that it had made.
  if (actor.via === "token") throw needsSession();
  if (userId === null) {
    throw new Problem(
      "conflict",
      "A token belongs to a user, and none is needed while there are no accounts.",
      {
        fix: "Add an admin first.",
      },
    );
  }
  if (!hasRole(actor.role, role))
    throw fieldProblem(
      "role",
      "A token cannot do more than its owner.",
      `Choose ${actor.role} at most.`,
      "forbidden",
    );
  const secret = `lw_${randomBytes(32).toString("hex")}`;
  const expiresAt = expiresInDays === null ? null : new Date(Date.now() + expiresInDays * DAY_MS);
  return db.$transaction(async (tx) => {
    const prefix = secret.slice(0, PREFIX_LENGTH);
    const token = await insertToken(tx, { userId, name, role, prefix, hash: hashOf(secret), expiresAt });
    const detail = `For ${token.userEmail}, as ${role}.`;
    await audit(tx, { actor: actor.name, action: "add-token", subject: name, outcome: "succeeded", detail });
    return { ...token, secret };
  });
}

export async function revokeToken({ store: { db }, actor }: Call, id: number): Promise<void> {
  // A viewer's token must not be able to revoke its owner's stronger ones.
  if (actor.via === "token" && actor.role !== "admin") throw needsSession();
  await db.$transaction(async (tx) => {
    const token = await findToken(tx, { id });
    if (!token || (actor.role !== "admin" && token.userId !== actor.userId))
      throw new Problem("not-found", `There is no token ${id}.`);
    await deleteToken(tx, id);
    const detail = `Of ${token.userEmail}.`;
    await audit(tx, {
      actor: actor.name,
      action: "revoke-token",
      subject: token.name,
      outcome: "succeeded",
      detail,
    });
  });
}

export async function bearerOf({ db }: Store, secret: string): Promise<{ actor: Actor; user: User }> {
  const refusal = (message: string): Problem =>
    new Problem("unauthenticated", message, {
      fix: "Make another under Settings, or with `leafwatch tokens add`.",
    });
  const token = await findToken(db, { hash: hashOf(secret) });
  const user = token && (await findUser(db, { id: token.userId }));
  if (!token || !user) throw refusal("That token is unknown, or was revoked.");
  if (token.expiresAt && Date.parse(token.expiresAt) <= Date.now()) throw refusal("That token has expired.");
  if (user.isDisabled) throw refusal("That token's owner is disabled.");
  // A full disk must not stop /metrics from reporting it.
  if (!token.lastUsedAt || Date.now() - Date.parse(token.lastUsedAt) > USE_NOTED_EVERY_MS)
    await noteTokenUse(db, token.id).catch(() => undefined);
  const role = hasRole(user.role, token.role) ? token.role : user.role;
  return {
    user,
    actor: { name: `${user.email} (token ${token.name})`, role, userId: user.id, via: "token" },
  };
}
