import { parseAsInteger, parseAsStringLiteral } from "nuqs/server";
import { z } from "zod";
import { defineView, textParameter, type ViewOf } from "@/components/ui/view.ts";
import { AUDIT_ACTIONS, type AuditQuery, actorInput } from "@/server/audit/model.ts";
import { formatWallClock } from "@/server/platform/format/times.ts";
import { timeZoneInput } from "@/server/platform/model/schedule.ts";
import { DAY_MS } from "@/server/platform/model/time.ts";
import { pageParameter } from "../ui/paging.ts";

export const DAY_RANGE = { min: "2000-01-01", max: "2999-12-31" };
export const dayInput = z.iso.date().refine((day) => day >= DAY_RANGE.min && day <= DAY_RANGE.max);

export const auditView = defineView({
  person: textParameter(actorInput),
  action: parseAsStringLiteral(AUDIT_ACTIONS),
  server: parseAsInteger,
  from: textParameter(dayInput),
  to: textParameter(dayInput),
  /** The time zone of those two days. */
  zone: textParameter(timeZoneInput),
  page: pageParameter,
});
export type AuditView = ViewOf<typeof auditView>;

export const auditHref = (view: Partial<AuditView>): string => auditView.href("/settings/audit", view);

const QUARTER_HOUR_MS = 15 * 60_000;

/** Found by trying each quarter of an hour, since a change of the clocks can skip midnight. */
function startOfDayMs(utcMidnightMs: number, timeZone: string): number {
  const day = new Date(utcMidnightMs).toISOString().slice(0, 10);
  let atMs = utcMidnightMs - DAY_MS;
  while (formatWallClock(atMs, timeZone) < day) atMs += QUARTER_HOUR_MS;
  return atMs;
}

/** The view as the API's filters. Both days are included whole. */
export function auditFilters(view: AuditView): Omit<AuditQuery, "limit" | "offset"> {
  const { person, action, server, from, to } = view;
  const zone = view.zone || "UTC";
  return {
    actor: person || undefined,
    action: action ?? undefined,
    serverId: server ?? undefined,
    from: from ? new Date(startOfDayMs(Date.parse(from), zone)).toISOString() : undefined,
    to: to ? new Date(startOfDayMs(Date.parse(to) + DAY_MS, zone) - 1).toISOString() : undefined,
  };
}
