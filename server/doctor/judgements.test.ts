import { expect, test } from "vitest";
import { attempt, skipped } from "./checks.ts";
import { judgeDisk } from "./machine.ts";
import { formatReport, makeReport } from "./report.ts";
import { judgeTls } from "./server-contact.ts";
import { judgeClock } from "./store-inspection.ts";

const now = new Date("2030-01-01");
const tls = (end = "2031-01-01") => ({ protocol: "TLSv1.3", certificateEndsAt: new Date(end) });

test.each([
  [{ isLocal: true, tls: null }, "prefer", null, ["ok"]],
  [{ isLocal: false, tls: null }, "prefer", null, ["warning"]],
  [{ isLocal: false, tls: tls() }, "require", null, ["warning"]],
  [{ isLocal: false, tls: tls() }, "require", "an authority", ["ok"]],
  [{ isLocal: false, tls: tls() }, "verify-full", null, ["ok"]],
  [{ isLocal: false, tls: tls("2030-01-14") }, "verify-full", null, ["ok", "warning"]],
  [{ isLocal: true, tls: tls("2020-01-01") }, "prefer", null, ["ok"]],
])("%j under %s with %s is %j", (transport, sslMode, sslRootCertificate, statuses) => {
  const verdicts = judgeTls(transport, { sslMode, sslRootCertificate, sslCertificate: null }, now);
  expect(verdicts.map(({ status }) => status)).toEqual(statuses);
});

test("a disk matters more when the store is on it", () => {
  const statuses = (holdsStore) => [1e8, 1e9, 1e10].map((bytes) => judgeDisk(bytes, holdsStore).status);
  expect(statuses(true)).toEqual(["failed", "warning", "ok"]);
  expect(statuses(false)).toEqual(["warning", "ok", "ok"]);
});

test("a slow answer is not taken for a wrong clock", () => {
  expect(judgeClock(30_000, 0, 60_000).status).toBe("ok");
  expect(judgeClock(90_000, 0, 60_000).summary).toContain("30 s ahead of");
  expect(judgeClock(-30_000, 0, 60_000).summary).toContain("30 s behind");
});

test("a check that throws has failed, and neither a name nor an error can drive the terminal", async () => {
  const checks = await attempt("tls", () => Promise.reject(new Error("bad\u001b[2J")));
  const report = makeReport({
    checks: [skipped("store", "None.")],
    servers: [{ id: 1, name: "a\nb", checks }],
  });
  expect(report.status).toBe("failed");
  expect(formatReport(report)).toMatch(
    /Server 1: a\\u000ab\n {2}FAILED +tls +bad\\u001b\[2J\n.*\n\n1 failed, 0 warnings, 1 skipped, 0 ok$/,
  );
});
