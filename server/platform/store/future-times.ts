import { CLOCK_TOLERANCE_MS } from "../model/time.ts";
import * as Prisma from "./prisma.ts";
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
  // Retry-After can rightly pause a channel for a day, so only the date of the try shows a wrong pause.
  await db.$executeRaw`UPDATE alert_channels c SET resume_at = now() WHERE resume_at > ${LATEST_TIME} AND EXISTS (
    SELECT FROM alert_deliveries WHERE channel_id = c.id AND last_tried_at BETWEEN ${LATEST_TIME} AND c.resume_at + interval '1 minute')`;
  await db.$executeRaw`UPDATE alert_deliveries d SET next_try_at = now() FROM alert_channels c
    WHERE c.id = d.channel_id AND d.status = 'pending' AND d.next_try_at > greatest(now(), c.resume_at) + interval '10 minutes'`;
  await db.$executeRaw`UPDATE alert_deliveries SET held_until = now() WHERE status = 'pending' AND held_until > now() + interval '5 minutes'`;
  await db.$executeRaw`UPDATE lab_runs SET seen_at = now() WHERE status = 'running' AND seen_at > ${LATEST_TIME}`;
  await db.$executeRaw`UPDATE operations SET held_until = now()
    WHERE held_until > now() + interval '5 minutes' AND (status = 'running' OR intent IS NOT NULL)`;
  await db.$executeRaw`SELECT ${QUEUE}.reschedule_jobs(array_agg(id), run_at => now()) FROM ${QUEUE}.jobs
    WHERE run_at > now() + interval '5 minutes' AND attempts < max_attempts HAVING count(*) > 0`;
}
