import { literal } from "../../findings/actions/sql-text.ts";
import {
  comment,
  inDatabase,
  lockAndUndo,
  meta,
  NO_TIMEOUTS,
  PSQL_COMMAND,
  splitStatements,
  stopIf,
  toScript,
  unlessOutOfDate,
  withCheckedDrop,
  withLockTimeouts,
} from "../../findings/psql.ts";
import { formatBytes, formatCount, withMargin } from "../../platform/format/quantities.ts";
import { printableSql } from "../../platform/terminal/terminal.ts";
import {
  formatDatabases,
  formatDiskNeeds,
  formatGapSubject,
  formatHeadline,
  formatProspects,
  STEP_KIND_LABELS,
} from "./format.ts";
import type { SpacePlan, SpaceStep, SpaceStepKind } from "./model.ts";

const MOST_LEFT_OUT = 50;

/** These can end without an error, and yet have done nothing. */
const SILENT_FAILURES: Partial<Record<SpaceStepKind, string>> = {
  vacuum: "This role may not own the table, the table may never be idle, or its end may not be empty.",
  rewrite: "This role may not own the table.",
};

function statementsOf({ kind, statement, precondition, blocksWrites }: SpaceStep, why: string): string[] {
  const split = splitStatements(statement);
  const isPreparedDrop = kind === "drop" && split.length > 1;
  const isConcurrent = split.some((one) => /^(REINDEX|DROP) INDEX CONCURRENTLY /.test(one));
  return [
    // It waits for older transactions without holding anybody up, and a time-out would leave an invalid index.
    ...(isConcurrent ? ["SET lock_timeout = 0;"] : []),
    ...(isPreparedDrop ? withCheckedDrop(split, precondition, why) : withLockTimeouts(split, blocksWrites)),
  ];
}

/** Later steps count on the room that earlier ones make, so none runs after a failure. */
function stepLines(step: SpaceStep, number: number, count: number): string[] {
  const { kind, quotedName, reclaimableBytes, marginBytes, runningTotalBytes, extraDiskBytes } = step;
  const why = `Step ${number}, ${quotedName}: it is done or out of date`;
  const causes = SILENT_FAILURES[kind];
  const failure = `Step ${number} did not reclaim its space. ${causes} Try again, or remove the step if the disk has room without it.`;
  const statements = [...statementsOf(step, why), ...(causes ? stopIf(step.precondition, failure) : [])];
  return [
    "",
    comment(`Step ${number} of ${count}. ${STEP_KIND_LABELS[kind]}: ${quotedName}. ${step.summary}`),
    comment(step.purpose),
    comment(
      `Reclaimable: ${withMargin(reclaimableBytes, marginBytes, formatBytes)}. Running total: ${formatBytes(runningTotalBytes)}. Extra disk: ${formatBytes(extraDiskBytes)}.`,
    ),
    ...step.cautions.map((caution) => comment(`Caution: ${caution}`)),
    ...lockAndUndo(step),
    ...unlessOutOfDate(step.precondition, [meta(`echo Step ${number} of ${count}`), ...statements], why),
  ];
}

/** The plan's order can lead back to a database. */
function toVisits(steps: SpaceStep[]): { database: string; lines: string[] }[] {
  const visits: ReturnType<typeof toVisits> = [];
  for (const [at, step] of steps.entries()) {
    if (visits.at(-1)?.database !== step.database) visits.push({ database: step.database, lines: [] });
    visits.at(-1)?.lines.push(...stepLines(step, at + 1, steps.length));
  }
  return visits;
}

function bodyLines(steps: SpaceStep[], systemIdentifier: string | null): string[] {
  const visits = toVisits(steps);
  const names = [...new Set(visits.map(({ database }) => literal(database)))].join(", ");
  const size = "sum(pg_database_size(oid))";
  const from = printableSql(`FROM pg_database WHERE datname IN (${names})`).join(" ");
  const before = `SELECT ${size} AS leafwatch_bytes ${from} ${meta("gset")}`;
  const after = `SELECT pg_size_pretty(:leafwatch_bytes - ${size}) AS "Reclaimed" ${from};`;
  return [
    meta("set leafwatch_bytes NULL"),
    ...visits.flatMap(({ database, lines }, at) =>
      inDatabase(database, systemIdentifier, [
        ...NO_TIMEOUTS,
        ...(at === 0 ? [before] : []),
        ...lines,
        ...(at === visits.length - 1 ? ["", after] : []),
      ]),
    ),
  ];
}

function section(title: string, lines: string[]): string[] {
  return lines.length > 0 ? ["", comment(title), ...lines] : [];
}

function leftOutLines({ leftOut }: SpacePlan): string[] {
  const lines = leftOut
    .slice(0, MOST_LEFT_OUT)
    .map(({ kind, quotedName, database, reclaimableBytes, reason }) =>
      comment(
        `  ${STEP_KIND_LABELS[kind]}: ${quotedName} in ${database} would add ${formatBytes(reclaimableBytes)}. ${reason}`,
      ),
    );
  const more = leftOut.length - MOST_LEFT_OUT;
  return more > 0 ? [...lines, comment(`  and ${formatCount(more)} more`)] : lines;
}

/** `allow` is how to ask for steps that block writes. */
export function writePlanScript(plan: SpacePlan, systemIdentifier: string | null, allow: string): string {
  const { steps, listedAt, notMeasured } = plan;
  const listed = listedAt ? `, as listed at ${listedAt.slice(0, 16).replace("T", " ")} UTC` : "";
  const header = [
    `Leafwatch: a plan to reclaim space in ${formatDatabases(plan)}${listed}.`,
    formatHeadline(plan),
    ...formatProspects(plan, allow),
    ...(steps.length === 0
      ? []
      : [
          ...formatDiskNeeds(plan),
          "Read it, and run it with psql on the primary, as a role that owns the tables. It stops at the first error.",
          PSQL_COMMAND,
          "It skips a step that is done or out of date, so you can run it again.",
        ]),
  ];
  return toScript(header, [
    ...(steps.length === 0 ? [] : bodyLines(steps, systemIdentifier)),
    ...section("Left out:", leftOutLines(plan)),
    ...section(
      "Not measured:",
      notMeasured.map((gap) => comment(`  ${formatGapSubject(gap)}: ${gap.reason}`)),
    ),
  ]);
}
