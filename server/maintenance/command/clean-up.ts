import { setTimeout as sleep } from "node:timers/promises";
import type { AuditedAction } from "../../audit/model.ts";
import { withLink } from "../../platform/connections/link.ts";
import { formatSpan } from "../../platform/format/times.ts";
import { note, print, printable, printableSql, withProgress } from "../../platform/terminal/terminal.ts";
import type { Limits } from "../model/settings.ts";
import type { Intent } from "../model/situation.ts";
import { type Cleaned, cleanUp } from "../operation/clean-up.ts";
import type { Logins } from "../operation/plan.ts";
import { isAlive } from "../queries/activity.ts";
import type { Journal, OpenIntent } from "./journal.ts";

const RETRY_MS = 500;

export interface OperationOptions {
  index?: string;
  yes?: boolean;
  format: "text" | "json";
  limit?: Partial<Limits>;
  stopAt?: string;
  minGainPercent?: number;
  cleanUp?: boolean;
  cleanUpWait: number;
}

export interface Setting {
  logins: Logins;
  journal: Journal;
  limits: Limits;
  options: OperationOptions;
  interrupt: AbortSignal;
}

/** Ctrl-C does not cut this short: it is what Ctrl-C asks for. */
export async function cleanPatiently(
  { logins, journal, limits, options }: Setting,
  open: OpenIntent,
): Promise<Cleaned> {
  const deadlineMs = Date.now() + 1000 * options.cleanUpWait;
  let { intent } = open;
  const database = intent.database.name;
  const sink = {
    async intended(learnt: Intent | null) {
      intent = learnt ?? intent;
      await journal.saveIntent(open.id, intent);
    },
    did(deed: AuditedAction) {
      if (deed.outcome === "started") note(printableSql(deed.statement ?? "").join("\n"));
      return journal.audit({ ...deed, database });
    },
  };
  let cleaned = await withProgress("Cleaning up", cleanUp(logins, intent, { limits, waitSeconds: 0 }, sink));
  if (cleaned.status === "pending") note(`Clean-up pending. ${cleaned.summary}`);
  async function keepTrying(): Promise<void> {
    while (cleaned.status === "pending" && Date.now() < deadlineMs) {
      await sleep(RETRY_MS);
      cleaned = await cleanUp(
        logins,
        intent,
        { limits, waitSeconds: (deadlineMs - Date.now()) / 1000 },
        sink,
      );
    }
  }
  await withProgress(`Waiting up to ${formatSpan(1000 * options.cleanUpWait)} to clean up`, keepTrying());
  const { status, summary } = cleaned;
  if (status !== "done")
    await sink.did({
      action: "clean-up",
      subject: intent.quotedName,
      statement: null,
      outcome: status,
      detail: summary,
    });
  if (status !== "pending") await journal.saveIntent(open.id, null);
  return cleaned;
}

export function describeCleanUp({ status, summary, statement }: Cleaned): string {
  const lines = {
    done: [summary],
    unsure: [summary, ...(statement ? printableSql(statement) : [])],
    pending: [
      `Clean-up pending. ${summary}`,
      "Finish it later with: leafwatch rebuild CONNECTION --clean-up",
    ],
  };
  return lines[status].map(printable).join("\n");
}

export function shown({ swapped: _, ...cleanUp }: Cleaned): object {
  return cleanUp;
}

export function findAbandoned({ logins, journal, interrupt }: Setting): Promise<OpenIntent[]> {
  return journal.findAbandoned((backend) =>
    withLink(logins.monitor, interrupt, (link) => isAlive(link, backend)),
  );
}

export async function cleanAbandoned(setting: Setting): Promise<Cleaned[]> {
  const results: Cleaned[] = [];
  for (const open of await findAbandoned(setting)) {
    note(`Cleaning up after an earlier command on ${open.intent.quotedName}`);
    await setting.journal.saveIntent(open.id, open.intent);
    results.push(await cleanPatiently(setting, open));
  }
  return results;
}

export async function onlyCleanUp(setting: Setting): Promise<number> {
  await setting.journal.prepare();
  const results = await cleanAbandoned(setting);
  if (setting.options.format === "json") print(JSON.stringify({ cleanUps: results.map(shown) }, null, 2));
  else print(results.map(describeCleanUp).join("\n") || "No clean-up is pending for this server.");
  return results.every(({ status }) => status === "done") ? 0 : 1;
}
