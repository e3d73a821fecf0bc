import { formatBytes, formatCounted, PAGE_BYTES } from "../platform/format/quantities.ts";
import { splitInterval } from "../platform/format/times.ts";
import type { Hours } from "../platform/model/schedule.ts";
import type { Budget } from "./model.ts";

/** "262,144 pages (2.0 GB)". */
export function formatPages(pages: number): string {
  return `${formatCounted(pages, "page")} (${formatBytes(pages * PAGE_BYTES)})`;
}

function formatHours({ from, to, timeZone }: Hours): string {
  return `from ${from} to ${to} (${timeZone})`;
}

function formatSeconds(seconds: number): string {
  const { count, unit } = splitInterval(seconds);
  return formatCounted(count, unit);
}

function formatLimits({ maxPagesPerRun, maxMbPerSecond, timeLimitSeconds }: Budget): string {
  const pages = maxPagesPerRun === null ? "any number of pages" : `at most ${formatPages(maxPagesPerRun)}`;
  const speed = maxMbPerSecond === null ? "at full speed" : `at up to ${maxMbPerSecond} MB/s`;
  const time =
    timeLimitSeconds === null ? "has no time limit" : `stops after ${formatSeconds(timeLimitSeconds)}`;
  return `A run reads ${pages}, ${speed}, and ${time}.`;
}

/** The whole budget, in sentences. */
export function formatBudget(budget: Budget): string {
  const { allowedHours, maxAgeHours, fullScanHours, fullScanOnStandby } = budget;
  const fullScans = [fullScanHours && formatHours(fullScanHours), fullScanOnStandby && "on a standby"].filter(
    Boolean,
  );
  return [
    formatLimits(budget),
    `Schedules run ${allowedHours ? formatHours(allowedHours) : "at any hour"}.`,
    maxAgeHours === 0
      ? "Unchanged indexes are measured at every snapshot."
      : `An unchanged index is measured again after ${formatCounted(maxAgeHours, "hour")}.`,
    ...(fullScans.length > 0
      ? [`pgstattuple may exceed the budget once a day, ${fullScans.join(" or ")}.`]
      : []),
  ].join(" ");
}
