import { formatCounted } from "../platform/format/quantities.ts";
import { printable, printableCommand, printableFix } from "../platform/terminal/terminal.ts";
import type { DoctorCheck } from "./checks.ts";

/** Worst last. */
const STATUSES = ["ok", "warning", "failed"] as const;

export interface Report {
  /** The worst of its checks. */
  status: (typeof STATUSES)[number];
  /** Of the installation. */
  checks: DoctorCheck[];
  servers: { id: number; name: string; checks: DoctorCheck[] }[];
}

function allChecks({ checks, servers }: Omit<Report, "status">): DoctorCheck[] {
  return [...checks, ...servers.flatMap((server) => server.checks)];
}

export function makeReport(found: Omit<Report, "status">): Report {
  const all = allChecks(found);
  return { status: STATUSES.findLast((one) => all.some(({ status }) => status === one)) ?? "ok", ...found };
}

const STATUS_WIDTH = "warning".length + 2;
const TOPIC_WIDTH = "extension-version".length + 2;
const INDENT = " ".repeat(2 + STATUS_WIDTH + TOPIC_WIDTH);

/** Problems are in capitals, so that they stand out with no colour. */
function checkLines({ status, topic, summary, fix, commands }: DoctorCheck): string[] {
  const word = status === "warning" || status === "failed" ? status.toUpperCase() : status;
  const [first, ...rest] = [summary, ...(fix ? [`Fix: ${printableFix(fix)}`] : [])].flatMap((text) =>
    text.split("\n"),
  );
  const toRun = commands.flatMap(printableCommand).map((line) => `  ${line}`);
  return [
    `  ${word.padEnd(STATUS_WIDTH)}${topic.padEnd(TOPIC_WIDTH)}${first}`,
    ...[...rest, ...toRun].map((line) => (INDENT + line).trimEnd()),
  ];
}

export function formatReport(report: Report): string {
  const count = (wanted: DoctorCheck["status"]): number =>
    allChecks(report).filter(({ status }) => status === wanted).length;
  const sections = [
    { title: "Installation", checks: report.checks },
    ...report.servers.map(({ id, name, checks }) => ({ title: `Server ${id}: ${name}`, checks })),
  ];
  return [
    ...sections.flatMap(({ title, checks }) => [title, ...checks.flatMap(checkLines), ""]),
    `${count("failed")} failed, ${formatCounted(count("warning"), "warning")}, ${count("skipped")} skipped, ${count("ok")} ok`,
  ]
    .map(printable)
    .join("\n");
}
