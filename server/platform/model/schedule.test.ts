import { expect, test } from "vitest";
import { scheduleInput } from "./schedule.ts";

const cron = (expression, timeZone = "UTC") => ({ kind: "cron", expression, timeZone });

test.each([cron("0 3 * * *"), cron(" */5  * * * mon-fri ", "America/Sao_Paulo"), cron("@daily")])(
  "accepts %o",
  (schedule) => {
    expect(scheduleInput.safeParse(schedule).error).toBeUndefined();
  },
);

test.each([
  [cron("* * * * * *"), "five fields"],
  [cron("61 * * * *"), "Not a cron expression"],
  [cron("0 0 30 2 *"), "never comes"],
  [cron("2099-01-01T00:00:00"), "five fields"],
  [cron("0 3 * * *", "Mars/Olympus"), "Unknown time zone"],
  [{ kind: "interval", seconds: 1 }, "shortest"],
  [{ kind: "interval", seconds: 2.5 }, "whole number"],
])("refuses %o", (schedule, cause) => {
  expect(scheduleInput.safeParse(schedule).error?.issues[0].message).toContain(cause);
});
