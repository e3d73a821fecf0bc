import { setTimeout as sleep } from "node:timers/promises";
import type { Command } from "commander";
import { type Features, keeperOf } from "../../platform/feature.ts";
import { BYTE_ORDER_MARK } from "../../platform/format/csv.ts";
import { formatBytes, formatCounted } from "../../platform/format/quantities.ts";
import { formatSpan } from "../../platform/format/times.ts";
import { type ApiOf, apiOf } from "../../platform/http/endpoint.ts";
import { typedPath } from "../../platform/settings.ts";
import { INTERRUPTED_EXIT_CODE, interruptSignal } from "../../platform/terminal/interrupt.ts";
import { example } from "../../platform/terminal/options.ts";
import { formatTable, note, print, showProgress, withProgress } from "../../platform/terminal/terminal.ts";
import { withStore } from "../../platform/terminal/with-store.ts";
import { labEndpoints } from "../api.ts";
import { labReport } from "../format.ts";
import { LabKeeper } from "../keeper.ts";
import type { LabPreview, LabRun, LabRunSummary } from "../model.ts";
import { type LabOptions, requestOf, withLabOptions } from "./options.ts";

type LabApi = ApiOf<typeof labEndpoints>;

const POLL_MS = 1000;
/** Where no line can be rewritten, as in a log. */
const NOTE_EVERY_MS = 30_000;

function toTables(run: LabRun): string {
  const { headline, opening, tables, closing } = labReport(run);
  const sections = tables.map(({ title, heading, rows }) => {
    const columns = heading.map((name, at) => ({
      title: name,
      align: rows.every((row) => /^$|^[\d.,]+ ?([mµ]?s$|\/|×|–|\()/.test(row[at] ?? ""))
        ? ("right" as const)
        : ("left" as const),
      cell: (row: string[]): string => row[at] ?? "",
    }));
    return `${title}\n${formatTable(columns, rows)}`;
  });
  return [headline.join("\n"), opening.join("\n"), ...sections, ...closing].filter(Boolean).join("\n\n");
}

function describePreview({ cellCount, estimatedMs, neededBytes, freeBytes, folder }: LabPreview): string {
  const disk = `up to ${formatBytes(neededBytes)} in ${folder} (${formatBytes(freeBytes)} free)`;
  return `${formatCounted(cellCount, "cell")}: about ${formatSpan(estimatedMs)}, and ${disk}.`;
}

function describeProgress({ doneCount, cellCount, progress }: LabRunSummary): string {
  const rest = progress ? `, about ${formatSpan(progress.remainingMs)} left. ${progress.doing}` : "";
  return `${doneCount} of ${cellCount} cells${rest}`;
}

/** It reads the summary alone: judging every cell each second would disturb what is being measured. */
async function follow(api: LabApi, id: number, interrupt: AbortSignal): Promise<void> {
  let notedMs = Date.now();
  for (;;) {
    const run = await api.getLabProgress(id);
    if (run.status !== "running") return;
    showProgress(interrupt.aborted ? "Cleaning up" : describeProgress(run));
    if (!process.stderr.isTTY && Date.now() - notedMs >= NOTE_EVERY_MS) {
      note(describeProgress(run));
      notedMs = Date.now();
    }
    await sleep(POLL_MS);
  }
}

/** Null if there is nothing to follow. */
async function begin(api: LabApi, options: LabOptions): Promise<number | null> {
  if (options.resume) return (await api.resumeLabRun(options.resume)).id;
  const request = requestOf(options, options.dir === undefined ? null : typedPath(options.dir));
  const preview = await withProgress("Planning the run", api.previewLabRun(request));
  if (preview.refusal !== null) throw new Error(preview.refusal);
  if (options.dryRun) {
    print(options.format === "json" ? JSON.stringify(preview, null, 2) : describePreview(preview));
    return null;
  }
  const { id } = await api.startLabRun(request);
  note(`Lab run ${id}. ${describePreview(preview)}`);
  return id;
}

function exitCodeOf({ id, status, error, cells }: LabRun): number {
  if (status === "succeeded") {
    if (cells.some((cell) => cell.status === "skipped"))
      note(`To try the skipped cells again: leafwatch lab --resume ${id}`);
    return cells.some((cell) => cell.status === "measured") ? 0 : 1;
  }
  note(`${error === null ? "Stopped." : `leafwatch: ${error}`} To resume: leafwatch lab --resume ${id}`);
  return status === "failed" ? 1 : INTERRUPTED_EXIT_CODE;
}

/** Gives the exit code. */
function lab(features: Features, options: LabOptions): Promise<number> {
  const interrupt = interruptSignal();
  return withStore(features, async (call) => {
    const api = apiOf(labEndpoints, call);
    keeperOf(call, LabKeeper).stopOn(interrupt);
    const id = options.show ?? (await begin(api, options));
    if (id === null) return 0;
    if (!options.show) await follow(api, id, interrupt);
    const run = await api.getLabRun(id);
    const text =
      options.format === "table" ? toTables(run) : (await api.exportLabRun(id, options.format)).text;
    print(text.replace(BYTE_ORDER_MARK, ""));
    return options.show ? 0 : exitCodeOf(run);
  });
}

export function labCommand(program: Command, features: Features): void {
  withLabOptions(program.command("lab"))
    .description("measure what the streaming patch gains on this machine, and which io_method suits it")
    .addHelpText(
      "after",
      example("leafwatch lab --workload pgstatindex --cache cold --dir /mnt/data --format markdown"),
    )
    .action(async (options: LabOptions) => {
      process.exitCode = await lab(features, options);
    });
}
