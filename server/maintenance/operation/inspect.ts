import { isSameInstance, type NodeFacts } from "../../clusters/model.ts";
import { OptionalReadings } from "../../clusters/queries/optional-readings.ts";
import { connectionCheck } from "../checks/access-checks.ts";
import { failed } from "../checks/check.ts";
import { peakOf, runChecks, type Task } from "../checks/checks.ts";
import type { SafetyCheck } from "../model/operation.ts";
import type { Situation } from "../model/situation.ts";
import { readActivity } from "../queries/activity.ts";
import { readRights, readToastOwners } from "../queries/maintained-indexes.ts";
import { hasRival, readBystanders } from "../queries/other-sessions.ts";
import { readReplication } from "../queries/replication.ts";
import { readDisks } from "./free-disk.ts";
import type { OperationPlan } from "./plan.ts";
import type { Site } from "./site.ts";

export function leftMsOf({ stopAt }: Pick<OperationPlan, "stopAt">): number | null {
  return stopAt === null ? null : Date.parse(stopAt) - Date.now();
}

/** Runs the checks. An operation that is starting takes its advisory lock first, so that of two at once at most one goes on. */
export async function inspect(
  site: Site,
  measuredOn: NodeFacts,
  tasks: Task[],
  plan: OperationPlan,
  isStarting: boolean,
): Promise<SafetyCheck[]> {
  const { session, watcher, seesAll, replication } = site;
  const { login, isDirect, backend } = session;
  const connection = { login, isDirect, isSameNode: isSameInstance(site.node, measuredOn) };
  const first = connectionCheck(connection);
  if (first.status === "failed" || tasks.length === 0) return [first];
  const optional = new OptionalReadings<SafetyCheck["topic"]>();
  if (isStarting) await optional.attempt("maintenance", () => session.occupy());
  const indexOids = tasks.map(({ index }) => index.oid);
  const tableOids = tasks.map(({ index }) => index.structure.tableOid);
  if (plan.kind === "vacuum") tableOids.push(...(await readToastOwners(session, tableOids)));
  const situation: Situation = {
    ...{ ...connection, seesAll },
    rights: await readRights(session, indexOids),
    hasRival: (await optional.attempt("maintenance", () => hasRival(watcher, backend.pid))) ?? false,
    bystanders:
      (await optional.attempt("transactions", () =>
        readBystanders(watcher, [...tableOids, ...indexOids], backend.pid),
      )) ?? [],
    ...(await readReplication(watcher, replication, optional)),
    disks: plan.kind === "rebuild" ? await readDisks(site, peakOf(tasks).index.oid) : null,
  };
  // Other maintenance is found among the same sessions.
  const noSessions = optional.reasonFor("transactions");
  if (noSessions) optional.miss("maintenance", noSessions);
  // A statement that the guards could not watch would run unguarded until they gave up.
  if (optional.unread.length === 0)
    await optional.attempt("connection", () =>
      readActivity(watcher, backend, tableOids[0] ?? 0, replication),
    );
  const checks = [first, ...runChecks(tasks, situation, { ...plan, leftMs: leftMsOf(plan), isStarting })];
  return checks.map((check) => {
    const reason = optional.reasonFor(check.topic);
    return reason === null ? check : unreadable(check.topic, reason);
  });
}

const SUBJECTS: Partial<Record<SafetyCheck["topic"], string>> = {
  transactions: "Other transactions",
  maintenance: "Other maintenance",
  lag: "Replication lag",
  wal: "The WAL that slots and the archiver hold",
};

/** A check that cannot be made refuses the operation. */
function unreadable(topic: SafetyCheck["topic"], reason: string): SafetyCheck {
  return failed(topic, `${SUBJECTS[topic] ?? "What the guards watch"} could not be read. ${reason}`, null);
}
