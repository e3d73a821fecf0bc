import { formatFindingCounts, formatSubjectInDatabase, SEVERITY_LABELS } from "../../findings/format.ts";
import { formatBytes, formatCount, formatCounted, formatNames } from "../../platform/format/quantities.ts";
import { sum } from "../../platform/model/sums.ts";
import { firstNamed, formatAlertLevel, formatSummary } from "../format.ts";
import type { Alert, AlertMessage, Digest } from "../model/alert.ts";

// A message for people, as plain lines. Each format escapes them in its own way.

const MOST_SECTIONS = 10;
const MOST_NAMES = 5;
const MOST_LINE_LENGTH = 500;

interface Section {
  heading: string;
  lines: string[];
  path: string;
}

export interface Outline {
  title: string;
  sections: (Omit<Section, "path"> & { url: string | null })[];
}

/** A name must not start a line of its own, or turn the text after it round. */
export function oneLine(text: string): string {
  const characters = [...text.replace(/[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]+/gu, " ")];
  return characters.length > MOST_LINE_LENGTH
    ? `${characters.slice(0, MOST_LINE_LENGTH - 1).join("")}…`
    : characters.join("");
}

function alertSection(alert: Alert): Section {
  const { title, detail, count, path } = alert;
  const { named, restCount } = firstNamed(alert, MOST_NAMES);
  // A second finding gets a line of its own, since a long line is cut short.
  const lines = named.flatMap(([name, subjects]) =>
    subjects
      .map(formatSummary)
      .map((summary, at) => (count === 1 ? summary : `${at === 0 ? name : "Also"}: ${summary}`)),
  );
  if (restCount > 0) lines.push(`And ${formatCount(restCount)} more.`);
  return {
    heading: `${formatAlertLevel(alert)}: ${title}`,
    lines: detail ? [...lines, detail] : lines,
    path,
  };
}

function digestSections(digest: Digest): Section[] {
  const { troubledServers, findingCounts, openedCount, closedCount, rebuildCount, worstFindings } = digest;
  const week = [
    troubledServers.length > 0 && `Unreachable or stale: ${formatNames(troubledServers, MOST_NAMES)}.`,
    `Open findings: ${formatFindingCounts(findingCounts) || "none"}.`,
    `${formatCounted(openedCount, "finding")} opened this week, and ${formatCount(closedCount)} closed.`,
    // A digest that an earlier release queued has no total.
    `Reclaimable: ${formatBytes(digest.totalReclaimableBytes ?? null)}.`,
    rebuildCount > 0 &&
      `${formatCounted(rebuildCount, "rebuild")} reclaimed ${formatBytes(digest.reclaimedBytes)}.`,
  ].filter((line) => line !== false);
  const worst = worstFindings.map(
    (one) =>
      `${SEVERITY_LABELS[one.severity]}: ${formatSubjectInDatabase(one)} on ${one.serverName}. ${one.summary}`,
  );
  return [
    { heading: `The last 7 days on ${formatCounted(digest.serverCount, "server")}`, lines: week, path: "/" },
    ...(worst.length > 0 ? [{ heading: "The worst open findings", lines: worst, path: "/findings" }] : []),
    ...(digest.notChecked?.length ? [{ heading: "Not checked", lines: digest.notChecked, path: "/" }] : []),
  ];
}

function sectionsOf({ type, alerts, counts, digest }: AlertMessage): Section[] {
  if (digest) return digestSections(digest);
  if (type === "test")
    return [
      { heading: "This channel works", lines: ["Alerts will arrive here like this."], path: "/alerts" },
    ];
  const shown = alerts.slice(0, MOST_SECTIONS);
  const rest = sum(Object.values(counts)) - sum(shown.map(({ count }) => count));
  const more = { heading: `And ${formatCount(rest)} more`, lines: [], path: "/alerts" };
  return [...shown.map(alertSection), ...(rest > 0 ? [more] : [])];
}

export function outline(message: AlertMessage, publicUrl: string | null): Outline {
  return {
    title: oneLine(message.title),
    sections: sectionsOf(message).map(({ heading, lines, path }) => ({
      heading: oneLine(heading),
      lines: lines.map(oneLine),
      url: publicUrl && `${publicUrl}${path}`,
    })),
  };
}
