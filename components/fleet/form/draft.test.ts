import fc from "fast-check";
import { expect, test } from "vitest";
import { budgetInput, DEFAULT_BUDGET, NO_BUDGET } from "../../../server/clusters/model.ts";
import { budgetDraft, budgetOf } from "./budget-draft.ts";
import { connectionDraft, connectionOf, lostProtection, withParsed } from "./connection-draft.ts";

const EMPTY = connectionDraft(undefined);

test("other hosts survive the form", () => {
  const host = fc.oneof(fc.domain(), fc.ipV4(), fc.ipV6(), fc.constantFrom("/run/my sockets", "/tmp/a:b"));
  const hosts = fc.array(fc.record({ host, port: fc.integer({ min: 1, max: 65535 }) }));
  const property = fc.property(hosts, (otherHosts) => {
    expect(connectionOf(withParsed(EMPTY, { otherHosts })).otherHosts).toEqual(otherHosts);
  });
  fc.assert(property, { seed: 1 });
});

test("a typed host needs no port, and spaces separate hosts too", () => {
  const typed = { ...EMPTY, otherHosts: "db2,, ::1 ,[::2], db3:x" };
  expect(connectionOf(typed).otherHosts).toEqual([
    { host: "db2", port: 5432 },
    { host: "::1", port: 5432 },
    { host: "::2", port: 5432 },
    { host: "db3", port: Number.NaN },
  ]);
  expect(connectionOf({ ...EMPTY, otherHosts: "db2 db3:6432; db4" }).otherHosts).toHaveLength(3);
});

test("a connection string leaves nothing of the one before it", () => {
  const first = withParsed(EMPTY, {
    ...{ host: "10.0.0.5", port: 6432, database: "shop", user: "a", password: "secret" },
    ...{ sslMode: "verify-full", sslHostName: "db1", channelBinding: "require" },
    ...{ otherHosts: [{ host: "db3", port: 1 }], targetSessionAttrs: "standby", connectTimeoutSeconds: 3 },
  });
  expect(connectionOf(first)).toMatchObject({ sslHostName: "db1", channelBinding: "require" });
  expect(withParsed(first, { host: "db2" })).toEqual(withParsed(EMPTY, { host: "db2" }));
  expect(lostProtection(first, { host: "db2" })).toMatch(/from verify-full to prefer/);
  expect(lostProtection(first, { sslMode: "disable" })).toMatch(/channel_binding/);
  expect(lostProtection(first, { sslMode: "disable", channelBinding: "prefer" })).toBeNull();
});

test("a blank key keeps the stored one", () => {
  expect(connectionOf({ ...EMPTY, sslKey: "\n" }).sslKey).toBeUndefined();
  expect(connectionOf({ ...EMPTY, removesSslKey: true }).sslKey).toBeNull();
});

test("a budget survives the form, and a blank limit is refused instead of lifted", () => {
  const allowedHours = { from: "01:00", to: "05:30", timeZone: "Asia/Tokyo" };
  for (const budget of [DEFAULT_BUDGET, { ...NO_BUDGET, allowedHours, fullScanOnStandby: true }])
    expect(budgetOf(budgetDraft(budget))).toEqual(budget);
  const blank = budgetOf({ ...budgetDraft(DEFAULT_BUDGET), maxPagesPerRun: { isOn: true, value: "" } });
  expect(budgetInput.safeParse(JSON.parse(JSON.stringify(blank))).success).toBe(false);
});

test("a stored connect time-out survives the form", () => {
  const stored = { ...connectionOf(EMPTY), connectTimeoutSeconds: 7 };
  expect(connectionOf(connectionDraft(stored)).connectTimeoutSeconds).toBe(7);
});
