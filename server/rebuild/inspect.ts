import { connectionCheck } from "../analysis/operations/access-checks.ts";
import { peakOf, runChecks, type Task } from "../analysis/operations/checks.ts";
import { isSameInstance, type NodeFacts } from "../model/cluster.ts";
import type { SafetyCheck } from "../model/operation.ts";
import type { Situation } from "../model/situation.ts";
import { readRights, readToastOwners } from "../target/maintained-indexes.ts";
import { hasRival, readBystanders } from "../target/other-sessions.ts";
import { readReplication } from "../target/replication.ts";
import { readDisks } from "./free-disk.ts";
import type { OperationPlan } from "./plan.ts";
import type { Site } from "./site.ts";

export function leftMsOf({ stopAt }: Pick<OperationPlan, "stopAt">): number | null {
  return stopAt === null ? null : Date.parse(stopAt) - Date.now();
}

/** Runs the checks. One that is starting first takes the server, so that of two rivals at most one goes on. */
export async function inspect(
  site: Site,
  measuredOn: NodeFacts,
  tasks: Task[],
  plan: OperationPlan,
  isStarting: boolean,
): Promise<SafetyCheck[]> {
  const { session, watcher, seesAll } = site;
  const { login, isDirect, backend } = session;
  const connection = { login, isDirect, isSameNode: isSameInstance(site.node, measuredOn) };
  const first = connectionCheck(connection);
  if (first.status === "failed" || tasks.length === 0) return [first];
  if (isStarting) await session.occupy();
  const indexOids = tasks.map(({ index }) => index.oid);
  const tableOids = tasks.map(({ index }) => index.structure.tableOid);
  if (plan.kind === "vacuum") tableOids.push(...(await readToastOwners(session, tableOids)));
  const situation: Situation = {
    ...{ ...connection, seesAll },
    rights: await readRights(session, indexOids),
    hasRival: await hasRival(watcher, backend.pid),
    bystanders: await readBystanders(watcher, [...tableOids, ...indexOids], backend.pid),
    ...(await readReplication(watcher)),
    disks: plan.kind === "rebuild" ? await readDisks(site, peakOf(tasks).index.oid) : null,
  };
  return [first, ...runChecks(tasks, situation, { ...plan, leftMs: leftMsOf(plan), isStarting })];
}
