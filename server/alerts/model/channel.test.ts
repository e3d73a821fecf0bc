import { expect, test } from "vitest";
import { channelInput, nextDigestAt } from "./channel.ts";

test.each([
  ["https://me:100%25@a.test/100%", undefined],
  ["https://me:100%@a.test/", "%25"],
  ["https://%ff@a.test/", "%25"],
  ["http://a.test:0/", "port"],
  ["ftp://a.test/", "https://"],
  ["https://", "https://"],
])("the URL %s is refused with: %s", (url, fault) => {
  const { error } = channelInput.safeParse({ kind: "slack", name: "a", url });
  expect(error?.issues.map(({ message }) => message)).toEqual(fault && [expect.stringContaining(fault)]);
});

test.each([
  ["skipped", "2030-03-30T00:00Z", ["2030-03-31T01:00", "2030-04-07T00:30"]],
  ["repeated", "2030-10-26T00:00Z", ["2030-10-27T00:30", "2030-11-03T01:30"]],
])("a digest whose hour is %s by a change of the clocks comes once", (_, from, expected) => {
  const schedule = { day: "sunday", time: "02:30", timeZone: "Europe/Berlin" };
  const first = nextDigestAt(schedule, new Date(from));
  expect([first, nextDigestAt(schedule, first)].map((at) => at.toISOString().slice(0, 16))).toEqual(expected);
});
