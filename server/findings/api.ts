import { locateIndex } from "../catalog/store/listings.ts";
import { clusterIdOf } from "../clusters/store/servers.ts";
import { listExport } from "../platform/exports/endpoints.ts";
import { sheet } from "../platform/exports/sheet.ts";
import type { Call } from "../platform/feature.ts";
import { forOperator, forViewer } from "../platform/http/endpoint.ts";
import type { Page } from "../platform/model/paging.ts";
import { Problem } from "../platform/model/problem.ts";
import {
  type DatabaseUnscanned,
  type Finding,
  type FindingEvent,
  type FindingFilters,
  type FindingQuery,
  type FindingTotals,
  findingChangeInput,
  findingFilters,
  findingQuery,
  findingsChangeInput,
  type ScriptQuery,
  scriptQuery,
} from "./model.ts";
import { writeScript } from "./script.ts";
import { readUnscanned } from "./store/counters.ts";
import { findForScript, getFinding, listFindingEvents, listFindings } from "./store/findings.ts";
import { readFindingTotals } from "./store/totals.ts";
import { TRIAGE_VERSION } from "./store/triage.ts";
import { changeFinding, changeFindings } from "./triage.ts";

async function checkFilters({ store }: Call, { serverId, indexId }: FindingFilters): Promise<void> {
  if (serverId !== undefined) await clusterIdOf(store.db, serverId);
  if (indexId !== undefined) await locateIndex(store.db, indexId);
}

async function listMatchingFindings(call: Call, query: FindingQuery): Promise<Page<Finding>> {
  await checkFilters(call, query);
  return listFindings(call.store.db, query);
}

async function getFindingTotals(call: Call, filters: FindingFilters): Promise<FindingTotals> {
  await checkFilters(call, filters);
  return readFindingTotals(call.store.db, filters);
}

async function getFindingScript({ store }: Call, query: ScriptQuery): Promise<{ script: string }> {
  const ids = query.ids.split(",").map(Number);
  const findings = await findForScript(store.db, ids);
  const missing = ids.find((id) => !findings.some((finding) => finding.id === id));
  if (missing !== undefined)
    throw new Problem("not-found", `There is no finding ${missing} in a watched database.`, {
      fix: "Its server may have been removed. Select the findings again.",
    });
  return { script: writeScript(findings) };
}

async function getUnscannedIndexes(
  { store }: Call,
  serverId: number,
): Promise<{ databases: DatabaseUnscanned[] }> {
  return { databases: await readUnscanned(store.db, await clusterIdOf(store.db, serverId)) };
}

const FINDINGS = sheet<Finding>(
  "findings",
  `id serverId serverName indexId database schema name tableSchema table kind severity state isSuspected bytesAtStake
  summary cause causeKind evidence cautions statements openedAt observedAt closedAt snoozedUntil note isDismissed
  subjectKind reclaimableBytes isTrivial`,
  ({ evidence, cautions, actions, state }) => ({
    evidence: evidence.map(({ label, value }) => `${label}: ${value}`).join("\n"),
    cautions: cautions.join("\n"),
    // As on its page: to run a closed finding's statements now could do harm.
    statements: state === "closed" ? null : actions.map(({ statement }) => statement).join("\n"),
  }),
);

const FINDING_EVENTS = sheet<FindingEvent>("finding-{id}-events", "at kind actor detail");

export const findingEndpoints = {
  listFindings: forViewer("GET /findings", "List findings, worst first", listMatchingFindings, {
    query: findingQuery,
  }),
  getFindingTotals: forViewer(
    "GET /findings/totals",
    "Count findings, and add up the space that they would reclaim",
    getFindingTotals,
    { query: findingFilters },
  ),
  getFindingScript: forViewer(
    "GET /findings/script",
    "The statements of several findings, as a script for psql",
    getFindingScript,
    { query: scriptQuery },
  ),
  getFinding: forViewer(
    "GET /findings/{id}",
    "One finding, with its history",
    ({ store }, id) => getFinding(store.db, id),
    { versioned: TRIAGE_VERSION },
  ),
  changeFinding: forOperator("PATCH /findings/{id}", "Snooze, dismiss or restore a finding", changeFinding, {
    body: findingChangeInput,
    versioned: TRIAGE_VERSION,
  }),
  changeFindings: forOperator(
    "PATCH /findings",
    "Snooze, dismiss or restore several findings: all of them, or none",
    changeFindings,
    { body: findingsChangeInput },
  ),
  getUnscannedIndexes: forViewer(
    "GET /servers/{id}/unscanned-indexes",
    "The indexes that the server's own counters show as never or long not scanned, by database",
    getUnscannedIndexes,
  ),
  exportFindings: listExport(
    "GET /findings/export",
    "Export findings",
    FINDINGS,
    listMatchingFindings,
    findingQuery,
  ),
  exportFindingEvents: listExport(
    "GET /findings/{id}/events/export",
    "Export a finding's history",
    FINDING_EVENTS,
    async ({ store }, id, page) => {
      await getFinding(store.db, id);
      return listFindingEvents(store.db, id, page);
    },
  ),
};
