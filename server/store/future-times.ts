import { CLOCK_TOLERANCE_MS } from "../model/time.ts";
import { Prisma } from "./generated/client.ts";
import type { Queries } from "./store.ts";
import { QUEUE_SCHEMA } from "./version.ts";

// A store can hold times from a clock that was ahead: its own, or that of a worker of an earlier release.

/** Nothing that has happened is dated later than this. */
export const LATEST_TIME = Prisma.raw(`(now() + interval '${CLOCK_TOLERANCE_MS} ms')`);

const QUEUE = Prisma.raw(QUEUE_SCHEMA);

/** Ends the waits that such a clock has stretched. Each limit lies beyond the longest wait of its kind. */
export async function endStretchedWaits(db: Queries): Promise<void> {
  await db.$executeRaw`UPDATE servers SET expected_since = now() WHERE expected_since > ${LATEST_TIME}`;
  await db.$executeRaw`
    UPDATE servers SET trouble = jsonb_set(trouble::jsonb, '{since}', to_jsonb(${new Date().toISOString()}::text))::json
    WHERE (trouble ->> 'since')::timestamptz > ${LATEST_TIME}`;
  await db.$executeRaw`UPDATE findings SET waiting_since = now() WHERE waiting_since > ${LATEST_TIME}`;
  await db.$executeRaw`UPDATE alert_channels SET next_digest_at = now() WHERE next_digest_at > now() + interval '15 days'`;
  await db.$executeRaw`UPDATE operations SET held_until = now()
    WHERE held_until > now() + interval '5 minutes' AND (status = 'running' OR intent IS NOT NULL)`;
  await db.$executeRaw`SELECT ${QUEUE}.reschedule_jobs(array_agg(id), run_at => now()) FROM ${QUEUE}.jobs
    WHERE run_at > now() + interval '5 minutes' AND attempts < max_attempts HAVING count(*) > 0`;
}
