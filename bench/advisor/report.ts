import { recordMachine } from "../../server/lab/environment.ts";
import { describeMachine, formatComparison } from "../../server/lab/format.ts";
import { compareRuns } from "../../server/lab/results/cells.ts";
import { markdownTable } from "../../server/platform/format/markup.ts";
import {
  formatBytes,
  formatCount,
  formatDuration,
  formatRatio,
} from "../../server/platform/format/quantities.ts";
import { sum } from "../../server/platform/model/sums.ts";
import type { TestServer } from "../../test/postgres.ts";
import type { Benchmark } from "../benchmark.ts";
import { type Measured, measureScripts, observe, TARGETS, type Trial, tryAdvice } from "./compare.ts";
import { loadTemplate, withManagedServer } from "./databases.ts";
import { scriptOf } from "./index-set.ts";
import { runLeafwatch } from "./leafwatch.ts";
import { measureScale, type ScaleResult, TABLE_COUNT } from "./scale.ts";
import { BEST_SETS, PEER_SETS } from "./sets.ts";
import { WORKLOAD_NAMES, WORKLOADS } from "./workloads/list.ts";

/** The newest for which Debian 12 has HypoPG. */
const PEER_MAJOR = 15;

const HEADING = ["Workload", "Indexes", "Pages touched", "Fewer pages", "Added", "Time", "Speed"];

/** The first is the schema as it was loaded. */
function rowsOf(title: string, contenders: [label: string, measured: Measured][]): string[][] {
  const none = contenders[0]?.[1] as Measured;
  return contenders.map(([label, one]) => {
    const [pages, time] = [formatCount(one.pages), formatDuration(sum(one.roundsMs))];
    if (one === none) return [title, label, pages, "", "", time];
    const speed = formatComparison(compareRuns(none.roundsMs, one.roundsMs));
    return ["", label, pages, formatRatio(none.pages / one.pages), formatBytes(one.addedBytes), time, speed];
  });
}

const judge = (ratio: number, most: number): string =>
  `${ratio.toFixed(2)}×${ratio <= most ? "" : ", missed"}`;

const SLOWER = {
  faster: "No",
  slower: "Yes, missed",
  "no-difference": "Within noise",
  "too-few-runs": "Not measured",
};

/** A total can hide a statement that pays for the others. */
function describeWorstHit(none: Measured, advice: Measured): string {
  const changes = [...advice.pagesByStatement].map(([name, pages]) => {
    const before = none.pagesByStatement.get(name) as number;
    return { name, addedPages: pages - before, ratio: pages / before };
  });
  const [worst] = changes
    .filter(({ addedPages }) => addedPages > 0)
    .sort((a, b) => b.addedPages - a.addedPages);
  return worst ? `\`${worst.name}\`, ${formatRatio(worst.ratio)}` : "None";
}

function verdictRow(title: string, { none, advice, best, suggestedAgain, objections }: Trial): string[] {
  return [
    title,
    judge(advice.pages / best.pages, TARGETS.pagesRatio),
    judge(advice.addedBytes / best.addedBytes, TARGETS.bytesRatio),
    SLOWER[compareRuns(none.roundsMs, advice.roundsMs).verdict],
    describeWorstHit(none, advice),
    suggestedAgain.join(", ") || "Nothing",
    objections.join(", ") || "None",
  ];
}

function scaleRow({ statementCount, durationMs, suggestionCount, unplannedCount }: ScaleResult): string[] {
  return [...[statementCount, unplannedCount, suggestionCount].map(formatCount), formatDuration(durationMs)];
}

async function describeServer(server: TestServer): Promise<string> {
  const [row] = await server.query("SHOW server_version");
  return `${describeMachine(await recordMachine(server.dataDir))} PostgreSQL ${row?.server_version}.`;
}

export const advisor: Benchmark = ({ onProgress }) =>
  withManagedServer(async (server) => {
    const [rows, verdicts]: [string[][], string[][]] = [[], []];
    for (const name of WORKLOAD_NAMES) {
      const { title } = WORKLOADS[name];
      onProgress(`advisor: ${title}`);
      const trial = await tryAdvice(server, WORKLOADS[name], BEST_SETS[name]);
      for (const definition of trial.advice.definitions) onProgress(`  ${definition}`);
      for (const [statement, pages] of trial.advice.pagesByStatement) {
        const [before, best] = [trial.none, trial.best].map((one) => one.pagesByStatement.get(statement));
        onProgress(`  ${statement}: ${pages} pages, ${before} before, ${best} with the best set`);
      }
      rows.push(
        ...rowsOf(title, [
          ["As loaded", trial.none],
          ["The advice", trial.advice],
          ["The best set", trial.best],
        ]),
      );
      verdicts.push(verdictRow(title, trial));
    }
    return [
      "### The advice, built for real",
      markdownTable(HEADING, rows),
      markdownTable(
        [
          "Workload",
          `Pages against the best set (at most ${TARGETS.pagesRatio}×)`,
          `Bytes (at most ${TARGETS.bytesRatio}×)`,
          "Slower than before",
          "Statement with the most added pages",
          "A second `advise`",
          "Objections from `scan`",
        ],
        verdicts,
      ),
      await describeServer(server),
    ].join("\n\n");
  });

export const advisorScale: Benchmark = ({ onProgress }) =>
  withManagedServer(async (server) => {
    onProgress(`advisor-scale: ${formatCount(TABLE_COUNT)} tables`);
    const { few, many } = await measureScale(server);
    return [
      `### \`advise\` on ${formatCount(TABLE_COUNT)} tables`,
      markdownTable(["Statements", "Not planned", "Suggestions", "Time"], [few, many].map(scaleRow)),
      `Time for ten times the statements (at most ${TARGETS.scaleRatio}×): ${judge(many.durationMs / few.durationMs, TARGETS.scaleRatio)}.`,
      await describeServer(server),
    ].join("\n\n");
  });

export const advisorPeer: Benchmark = ({ onProgress }) =>
  withManagedServer(async (server) => {
    const available = await server.query("SELECT FROM pg_available_extensions WHERE name = 'hypopg'");
    if (available.length === 0)
      return `Not measured beside postgres-mcp: that needs HypoPG (on Debian, \`postgresql-${PEER_MAJOR}-hypopg\`).`;
    const rows: string[][] = [];
    for (const name of WORKLOAD_NAMES) {
      const workload = WORKLOADS[name];
      onProgress(`advisor-peer: ${workload.title}`);
      const template = await loadTemplate(server, workload);
      const observed = await observe(server, template, workload);
      const advice = await runLeafwatch("advise", observed, "sql");
      await observed.query("CREATE EXTENSION hypopg");
      await server.query("DROP DATABASE IF EXISTS confirmed");
      await server.query("ALTER DATABASE advice RENAME TO confirmed");
      const measured = await measureScripts(server, template, workload, {
        none: "",
        advice,
        confirmed: await runLeafwatch("advise", server.database("confirmed"), "sql"),
        peer: scriptOf({ create: PEER_SETS[name], drop: [] }),
      });
      rows.push(
        ...rowsOf(workload.title, [
          ["As loaded", measured.none],
          ["Leafwatch", measured.advice],
          ["Leafwatch with HypoPG", measured.confirmed],
          ["postgres-mcp", measured.peer],
        ]),
      );
    }
    return ["### Beside postgres-mcp", markdownTable(HEADING, rows), await describeServer(server)].join(
      "\n\n",
    );
  }, PEER_MAJOR);
