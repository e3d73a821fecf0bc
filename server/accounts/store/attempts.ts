import type { Queries } from "../../platform/store/store.ts";

export interface Tally {
  count: number;
  secondsLeft: number;
}

/** One statement, so that attempts made at once are all counted. */
export async function countAttempt(db: Queries, key: string, windowSeconds: number): Promise<Tally> {
  const [tally] = await db.$queryRaw<[Tally]>`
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
