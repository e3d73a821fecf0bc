import { type Command, InvalidArgumentError } from "commander";
import { ACCESS_METHODS } from "../../catalog/model/access-methods.ts";
import type { PageDamage } from "../../catalog/model/damage.ts";
import type { CatalogIndex } from "../../catalog/model/listing.ts";
import { type Recall, searchSettingOf, settingInput } from "../../catalog/model/recall.ts";
import { type ConnectionSource, withLink } from "../../platform/connections/link.ts";
import { Problem } from "../../platform/model/problem.ts";
import { showProgress } from "../../platform/terminal/terminal.ts";
import { OutOfTime, RunBudget, type SpendingPlan } from "../../runs/budget.ts";
import type { Skip } from "../../runs/model.ts";
import { readCapabilities } from "../../sources/capabilities.ts";
import { hasNothingToFind, isSkip, measureRecall } from "../../sources/recall/measure.ts";
import { watchForDamage } from "../damage.ts";
import * as skips from "../skips.ts";

export interface RecallFlags {
  recall?: boolean;
  efSearch?: number;
  probes?: number;
}

const FLAG_OF_SETTING = { "hnsw.ef_search": "efSearch", "ivfflat.probes": "probes" } as const;

export function withRecallOptions(command: Command): Command {
  command.option("--recall", "also measure the recall of vector indexes, which reads their whole tables");
  for (const { searchSetting } of Object.values(ACCESS_METHODS)) {
    if (!searchSetting) continue;
    const { name } = searchSetting;
    command.option(
      `--${name.replace(/^\w+\./, "").replaceAll("_", "-")} <value>`,
      `with --recall, the ${name} that the application sets; the default is the database's`,
      (text) => {
        const { data, error } = settingInput(searchSetting).safeParse(
          /^\d+$/.test(text) ? Number(text) : text,
        );
        if (error) throw new InvalidArgumentError(error.issues[0]?.message ?? "");
        return data;
      },
    );
  }
  return command;
}

export function checkRecallFlags({ recall, efSearch, probes }: RecallFlags): void {
  if (!recall && (efSearch ?? probes) !== undefined)
    throw new Problem("invalid", "--ef-search and --probes only say how to measure recall.", {
      fix: "Add --recall.",
    });
}

/** What a scan knows of an index's recall. */
export interface ScannedRecall {
  recall: Recall | null;
  applicationSetting: number | null;
  /** Why it was asked for and is unknown. */
  recallGap: { reason: string; isBlindSpot: boolean } | null;
}

export const RECALL_NOT_ASKED: ScannedRecall = { recall: null, applicationSetting: null, recallGap: null };

function unmeasured(skip: Skip): ScannedRecall {
  return { ...RECALL_NOT_ASKED, recallGap: { reason: skip.reason, isBlindSpot: !hasNothingToFind(skip) } };
}

/** Spends what the scan has left of its budget, and puts each result in `results` as it comes. */
export async function scanRecall(
  source: ConnectionSource,
  plan: SpendingPlan & RecallFlags & { atMs: number; damaged(damage: PageDamage): Promise<void> },
  indexes: CatalogIndex[],
  results: Map<CatalogIndex, ScannedRecall>,
  signal: AbortSignal,
): Promise<void> {
  const wanted = indexes.filter((index) => searchSettingOf(index) && index.isValid && !index.isPartitioned);
  if (wanted.length === 0) return;
  await withLink(source, signal, async (session) => {
    watchForDamage(session, plan.damaged);
    const capabilities = await readCapabilities(session);
    const runBudget = new RunBudget(plan.budget, { ...plan, blockBytes: capabilities.blockBytes }, signal);
    for (const index of wanted) {
      showProgress(`Measuring the recall of ${index.quotedName}`);
      const name = searchSettingOf(index)?.name as keyof typeof FLAG_OF_SETTING;
      const applicationSetting = plan[FLAG_OF_SETTING[name]] ?? null;
      const result = await measureRecall({ session, capabilities, runBudget }, index, {
        applicationSetting,
      }).catch((error: unknown) =>
        error instanceof OutOfTime ? skips.postponed("time") : skips.skipAfterFailure(session, index, error),
      );
      results.set(
        index,
        isSkip(result) ? unmeasured(result) : { recall: result, applicationSetting, recallGap: null },
      );
    }
  });
}

/** These names are public. */
export interface RecallColumns {
  recallPercent: number | null;
  recallMarginPoints: number | null;
  /** The whole measurement. Null for a partitioned index. */
  recall: Recall | null;
}

export function recallColumns({ recall }: ScannedRecall): RecallColumns {
  return {
    recallPercent: recall?.recallPercent ?? null,
    recallMarginPoints: recall?.marginPoints ?? null,
    recall,
  };
}

/** Each partition counts by its rows. It is unknown unless all that have rows were measured. */
export function partitionedRecallColumns(partitions: ScannedRecall[]): RecallColumns {
  const measured = partitions.flatMap(({ recall }) => recall ?? []);
  const isWhole = partitions.every(({ recall, recallGap }) => recall || recallGap?.isBlindSpot === false);
  if (measured.length === 0 || !isWhole) return recallColumns(RECALL_NOT_ASKED);
  const rowCount = measured.reduce((sum, one) => sum + one.rowCount, 0);
  const parts = (name: "recallPercent" | "marginPoints"): number[] =>
    measured.map((one) => (one[name] * one.rowCount) / rowCount);
  return {
    recallPercent: Math.min(
      100,
      parts("recallPercent").reduce((sum, part) => sum + part),
    ),
    recallMarginPoints: Math.hypot(...parts("marginPoints")),
    recall: null,
  };
}
