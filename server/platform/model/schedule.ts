import { Cron } from "croner";
import { z } from "zod";

const MIN_INTERVAL_SECONDS = 2;
const MAX_INTERVAL_SECONDS = 366 * 24 * 3600;

function isTimeZone(timeZone: string): boolean {
  try {
    new Intl.DateTimeFormat("en", { timeZone });
    return true;
  } catch {
    return false;
  }
}

export const timeZoneInput = z
  .string()
  .trim()
  .refine(isTimeZone, 'Unknown time zone. Use an IANA name, such as "Europe/Berlin" or "UTC".');

function cronFault(expression: string): string | null {
  const example = 'Write five fields, such as "0 3 * * *" for 03:00 every day.';
  if (!expression.startsWith("@") && expression.split(/\s+/).length !== 5) return example;
  try {
    return new Cron(expression, { timezone: "UTC" }).nextRun() ? null : `That date never comes. ${example}`;
  } catch (error) {
    const cause = (error as Error).message.replace(/^CronPattern: /, "").replace(/\.$/, "");
    return `Not a cron expression (${cause}). ${example}`;
  }
}

export const scheduleInput = z.discriminatedUnion("kind", [
  z.strictObject({
    kind: z.literal("interval"),
    seconds: z
      .int("Give the interval as a whole number of seconds.")
      .min(MIN_INTERVAL_SECONDS, `The shortest interval is ${MIN_INTERVAL_SECONDS} seconds.`)
      .max(MAX_INTERVAL_SECONDS, "The longest interval is a year."),
  }),
  z.strictObject({
    kind: z.literal("cron"),
    expression: z
      .string()
      .trim()
      .max(200)
      .superRefine((expression, context) => {
        const message = cronFault(expression);
        if (message) context.addIssue({ code: "custom", message });
      }),
    timeZone: timeZoneInput,
  }),
]);
export type Schedule = z.output<typeof scheduleInput>;

/** The first tick after `after`. Counting from now is what makes missed ticks collapse into one run. */
export function nextTick(schedule: Schedule, after: Date): Date | null {
  if (schedule.kind === "interval") return new Date(after.getTime() + schedule.seconds * 1000);
  return new Cron(schedule.expression, { timezone: schedule.timeZone }).nextRun(after);
}
