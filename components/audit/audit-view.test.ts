import { expect, test } from "vitest";
import { auditFilters, auditView } from "./audit-view.ts";

test.each([
  ["2026-01-31", "", "2026-01-31T00:00:00.000Z", "2026-01-31T23:59:59.999Z"],
  ["2026-01-31", "Asia/Kathmandu", "2026-01-30T18:15:00.000Z", "2026-01-31T18:14:59.999Z"],
  ["2026-01-31", "Pacific/Kiritimati", "2026-01-30T10:00:00.000Z", "2026-01-31T09:59:59.999Z"],
  ["2025-10-26", "Europe/Berlin", "2025-10-25T22:00:00.000Z", "2025-10-26T22:59:59.999Z"],
  // The day starts at 01:00.
  ["2025-09-07", "America/Santiago", "2025-09-07T04:00:00.000Z", "2025-09-08T02:59:59.999Z"],
  ["2026-01-31", "Nowhere", "2026-01-31T00:00:00.000Z", "2026-01-31T23:59:59.999Z"],
  ["2026-02-30", "UTC", undefined, undefined],
  ["0002-01-31", "UTC", undefined, undefined],
])("the day %s in %j runs from %s to %s", (day, zone, from, to) => {
  expect(auditFilters(auditView.load({ from: day, to: day, zone }))).toMatchObject({ from, to });
});
