import fc from "fast-check";
import { expect, test } from "vitest";
import { DEFAULT_LIMITS, maintenanceInput, policyInput } from "../../server/maintenance/model/settings.ts";
import { amountOf, baseValueOf, draftOf, settingsOf } from "./maintenance-draft.ts";

const STORED = {
  enabled: true,
  login: { user: "keeper", host: null, port: 6432, hasPassword: true },
  limits: { ...DEFAULT_LIMITS, maxLagSeconds: null, minFreeBytes: 0, ignoredStandbys: ["delayed*", "dr"] },
  policy: policyInput.parse({ window: { from: "22:00", to: "04:00", timeZone: "Asia/Kathmandu" } }),
};

test("an amount is shown in its largest whole unit", () => {
  expect(amountOf(2 ** 32, "bytes")).toMatchObject({ text: "4", unit: "GB" });
  expect(amountOf(1.5 * 2 ** 30, "bytes")).toMatchObject({ text: "1536", unit: "MB" });
  expect(amountOf(1800, "seconds")).toMatchObject({ text: "30", unit: "minutes" });
  expect(amountOf(0.1, "seconds")).toMatchObject({ text: "0.1", unit: "seconds" });
  expect(baseValueOf({ measure: "seconds", text: "1.1", unit: "minutes" })).toBe(66);
});

test("any size or time survives being shown and saved", () => {
  fc.assert(
    fc.property(fc.maxSafeNat(), fc.integer({ min: 100, max: 604_800_000 }), (bytes, ms) => {
      expect(baseValueOf(amountOf(bytes, "bytes"))).toBe(bytes);
      expect(baseValueOf(amountOf(ms / 1000, "seconds"))).toBe(ms / 1000);
    }),
    { seed: 7 },
  );
});

test("saving untouched settings changes nothing, and sends no password", () => {
  const sent = JSON.parse(JSON.stringify(settingsOf(draftOf(STORED))));
  expect(sent).toEqual({ ...STORED, login: { user: "keeper", host: null, port: 6432 } });
});

test.each(["", "lots", "-1", "1e3"])("a limit typed as %j is refused, and not lifted", (text) => {
  const draft = draftOf(STORED);
  draft.limits.maxLagBytes.text = text;
  const { error } = maintenanceInput.safeParse(JSON.parse(JSON.stringify(settingsOf(draft))));
  expect(error?.issues.map(({ path }) => path.join("."))).toEqual(["limits.maxLagBytes"]);
});
