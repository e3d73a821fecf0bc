import { type Command, InvalidArgumentError } from "commander";
import { diagnose } from "../../findings/diagnose.ts";
import { type CheckResults, isRaised } from "../../findings/rules/subject.ts";
import { describeError } from "../../platform/model/problem.ts";
import { INTERRUPTED_EXIT_CODE, interruptSignal } from "../../platform/terminal/interrupt.ts";
import { example, formatOption } from "../../platform/terminal/options.ts";
import { note, print } from "../../platform/terminal/terminal.ts";
import {
  type MeasuredDatabase,
  type MeasureOptions,
  measureOnce,
} from "../../snapshots/command/measure-once.ts";
import { withMeasureOptions } from "../../snapshots/command/options.ts";
import { diagnoseTablesOfLook, indexInput } from "../../snapshots/command/scan-findings.ts";
import type { DatabaseFacts, PlanFinding } from "./facts.ts";
import { formatHeadline } from "./format.ts";
import { parseGoal } from "./goal.ts";
import type { SpaceGap, SpaceGoal, SpacePlan } from "./model.ts";
import { planSpace } from "./planner.ts";
import { writePlanScript } from "./script.ts";
import { formatPlan } from "./text.ts";

const FORMATS = ["table", "json", "sql"] as const;
const ALLOW = "Add --allow-blocking";

const UNUSED: SpaceGap = {
  subject: "Unused indexes",
  reason:
    "One measurement cannot show that an index is unused. The dashboard's plan has the history to tell.",
  sizeBytes: null,
  examples: [],
};

interface PlanOptions extends MeasureOptions {
  free?: SpaceGoal;
  allowBlocking?: boolean;
  format: (typeof FORMATS)[number];
}

/** One measurement cannot show that a fault has lasted. */
function toFindings(results: CheckResults): PlanFinding[] {
  return Object.values(results)
    .filter(isRaised)
    .map((finding) => ({ ...finding, state: finding.mustPersist ? "waiting" : "open" }));
}

function toFacts(seen: MeasuredDatabase, { threshold = {} }: Pick<PlanOptions, "threshold">): DatabaseFacts {
  const { listing, chosen, failure } = seen;
  const { database, databaseBytes, rewriteExtensions } = listing;
  const [subjects, context] = indexInput(seen, threshold);
  const askedOids = new Set(chosen.map(({ index }) => index.oid));
  return {
    ...{ name: database.name, wholeBytes: databaseBytes, listedAt: new Date().toISOString() },
    problem: failure ? `Measuring ended early. ${describeError(failure)}` : null,
    context: { ...context, database: database.name, rewriteExtensions },
    indexes: [...diagnose(subjects, context)].flatMap(([index, results]) =>
      askedOids.has(index.oid) ? { id: null, tableId: null, findings: toFindings(results), ...index } : [],
    ),
    tables: [...diagnoseTablesOfLook(seen, threshold, [subjects, context])].map(([table, results]) => ({
      id: null,
      findings: toFindings(results),
      ...table,
    })),
  };
}

/** A VACUUM's bytes are certain only if every page that it would cut off has been read. */
export function measureForPlan(
  connectionText: string,
  options: MeasureOptions,
  interrupt: AbortSignal,
): Promise<MeasuredDatabase> {
  return measureOnce(connectionText, { ...options, readsWholeTails: true }, interrupt);
}

export function planMeasured(
  seen: MeasuredDatabase,
  options: Pick<PlanOptions, "free" | "allowBlocking" | "threshold">,
): SpacePlan {
  const request = { goal: options.free ?? null, allowsBlocking: options.allowBlocking ?? false };
  const plan = planSpace([toFacts(seen, options)], request);
  return { ...plan, notMeasured: [...plan.notMeasured, UNUSED] };
}

/** Gives the exit code. As with `scan`, what was measured before a failure is still used. */
async function printPlan(connectionText: string, options: PlanOptions): Promise<number> {
  const interrupt = interruptSignal();
  const seen = await measureForPlan(connectionText, options, interrupt).catch((error: unknown) => {
    if (!interrupt.aborted) throw error;
  });
  if (!seen || interrupt.aborted) {
    note("Interrupted.");
    return INTERRUPTED_EXIT_CODE;
  }
  if (seen.failure) note(`leafwatch: ${describeError(seen.failure)}`);
  const plan = planMeasured(seen, options);
  const writers = {
    table: () => formatPlan(plan, ALLOW),
    json: () => JSON.stringify(plan, null, 2),
    sql: () => writePlanScript(plan, seen.systemIdentifier, ALLOW),
  };
  print(writers[options.format]());
  // A script goes to a file or a pipe, where its comments may not be read.
  if (options.format === "sql" && plan.isGoalMet === false) note(formatHeadline(plan));
  return seen.failure ? 1 : 0;
}

function goalOption(text: string): SpaceGoal {
  try {
    return parseGoal(text);
  } catch (error) {
    throw new InvalidArgumentError(describeError(error));
  }
}

export function planCommand(program: Command): void {
  const command = program
    .command("plan")
    .description("measure one database, and print the steps that reclaim space in it; nothing is run")
    .argument("[connection]", "a URI or keyword string; PG* variables and ~/.pgpass fill in the rest", "")
    .option(
      "--free <size>",
      "the goal, such as 200GB, or 30% of the database; without it, the plan follows the findings",
      goalOption,
    )
    .option("--allow-blocking", "include steps that block writes, such as VACUUM FULL")
    .addOption(formatOption(FORMATS, "how to print the plan; sql is a script for psql"));
  withMeasureOptions(command)
    .addHelpText(
      "after",
      example("leafwatch plan postgres://monitor@db.example.com/shop --free 30% --format sql"),
    )
    .action(async (connection: string, options: PlanOptions) => {
      process.exitCode = await printPlan(connection, options);
    });
}
