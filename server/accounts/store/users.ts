import type { Role } from "../../platform/model/access.ts";
import type { Page, PageQuery } from "../../platform/model/paging.ts";
import { Problem } from "../../platform/model/problem.ts";
import { toIso } from "../../platform/store/columns.ts";
import type { Prisma } from "../../platform/store/generated/client.ts";
import { columns, type Versioned } from "../../platform/store/settings-versions.ts";
import type { Queries } from "../../platform/store/store.ts";
import type { NewUser, User, UserChange } from "../model.ts";

/** better-auth's name for the row of `accounts` that holds a password's hash. */
const PASSWORD = "credential";

const WITH_ACCOUNTS = { accounts: { select: { providerId: true } } } as const;

function toUser(row: Prisma.UserGetPayload<{ include: typeof WITH_ACCOUNTS }>): User {
  const { id, email, name, role, isDisabled, accounts } = row;
  return {
    ...{ id, email, name, role: role as Role, isDisabled },
    hasPassword: accounts.some(({ providerId }) => providerId === PASSWORD),
    hasOidc: accounts.some(({ providerId }) => providerId !== PASSWORD),
    createdAt: row.createdAt.toISOString(),
    lastSignInAt: toIso(row.lastSignInAt),
  };
}

export async function hasUsers(db: Queries): Promise<boolean> {
  return (await db.user.findFirst({ select: { id: true } })) !== null;
}

export async function hasAdmin(db: Queries): Promise<boolean> {
  return (await db.user.count({ where: { role: "admin", isDisabled: false } })) > 0;
}

/** Two admins who demote each other at once must not both succeed. */
export async function lockUsers(tx: Queries): Promise<void> {
  await tx.$executeRaw`SELECT pg_advisory_xact_lock(hashtext('leafwatch users'))`;
}

export async function listUsers(db: Queries, { limit, offset }: PageQuery): Promise<Page<User>> {
  const rows = await db.user.findMany({
    include: WITH_ACCOUNTS,
    orderBy: { email: "asc" },
    take: limit,
    skip: offset,
  });
  return { items: rows.map(toUser), total: await db.user.count(), limit, offset };
}

export async function findUser(db: Queries, where: { id: number } | { email: string }): Promise<User | null> {
  const row = await db.user.findUnique({ where, include: WITH_ACCOUNTS });
  return row && toUser(row);
}

export async function getUser(db: Queries, id: number): Promise<User> {
  const user = await findUser(db, { id });
  if (!user) throw new Problem("not-found", `There is no user ${id}.`);
  return user;
}

export async function insertUser(tx: Queries, { email, name, role }: NewUser): Promise<number> {
  const now = new Date();
  // An admin vouches for the address, which lets the OIDC provider's user of that address sign in.
  const data = { email, name, role, emailVerified: true, createdAt: now, updatedAt: now };
  return (await tx.user.create({ data })).id;
}

export async function updateUser(
  tx: Queries,
  id: number,
  change: Omit<UserChange, "password">,
): Promise<void> {
  await tx.user.update({ where: { id }, data: { ...change, updatedAt: new Date() } });
}

export async function deleteUser(tx: Queries, id: number): Promise<void> {
  await tx.user.delete({ where: { id } });
}

export async function readPasswordHash(db: Queries, userId: number): Promise<string | null> {
  return (await db.account.findFirst({ where: { userId, providerId: PASSWORD } }))?.password ?? null;
}

export async function savePasswordHash(tx: Queries, userId: number, hash: string | null): Promise<void> {
  await tx.account.deleteMany({ where: { userId, providerId: PASSWORD } });
  if (hash === null) return;
  const now = new Date();
  await tx.account.create({
    data: {
      userId,
      providerId: PASSWORD,
      accountId: String(userId),
      password: hash,
      createdAt: now,
      updatedAt: now,
    },
  });
}

export async function noteSignIn(tx: Queries, id: number): Promise<void> {
  await tx.user.update({ where: { id }, data: { lastSignInAt: new Date() } });
}

export async function endSessions(tx: Queries, userId: number, keptSessionId = 0): Promise<void> {
  await tx.session.deleteMany({ where: { userId, id: { not: keptSessionId } } });
}

export const USER_VERSION: Versioned = {
  settings: (db, id) => db.user.findUnique({ where: { id }, select: columns("name", "role", "isDisabled") }),
  secrets: (db, userId) =>
    db.account.findMany({ where: { userId, password: { not: null } }, select: columns("password") }),
  lock: lockUsers,
};

export interface AttemptCount {
  count: number;
  secondsLeft: number;
}

/** One statement, so that attempts made at once are all counted. */
export async function countAttempt(db: Queries, key: string, windowSeconds: number): Promise<AttemptCount> {
  const [tally] = await db.$queryRaw<[AttemptCount]>`
    INSERT INTO sign_in_attempts AS a VALUES (${key}, 1, now() + make_interval(secs => ${windowSeconds}))
    ON CONFLICT (key) DO UPDATE SET
      count = CASE WHEN a.resets_at > now() THEN a.count + 1 ELSE 1 END,
      resets_at = CASE WHEN a.resets_at > now() THEN least(a.resets_at, excluded.resets_at) ELSE excluded.resets_at END
    RETURNING count, ceil(extract(epoch FROM resets_at - now()))::int AS "secondsLeft"`;
  return tally;
}

export async function refundAttempt(db: Queries, key: string): Promise<void> {
  await db.signInAttempt.updateMany({ where: { key, count: { gt: 0 } }, data: { count: { decrement: 1 } } });
}

export async function forgetAttempts(db: Queries, keyPrefix: string): Promise<void> {
  await db.signInAttempt.deleteMany({ where: { key: { startsWith: keyPrefix } } });
}
