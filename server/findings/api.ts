import { locateIndex } from "../catalog/store/listings.ts";
import { clusterIdOf } from "../clusters/store/servers.ts";
import { listExport } from "../platform/exports/endpoints.ts";
import { sheet } from "../platform/exports/sheet.ts";
import type { Call } from "../platform/feature.ts";
import { forOperator, forViewer } from "../platform/http/endpoint.ts";
import type { Page } from "../platform/model/paging.ts";
import { Problem } from "../platform/model/problem.ts";
import {
  type Finding,
  type FindingChange,
  type FindingEvent,
  type FindingQuery,
  type FindingWithHistory,
  findingChangeInput,
  findingQuery,
  isSetAside,
} from "./model.ts";
import {
  getFinding,
  listFindingEvents,
  listFindings,
  saveFindingChange,
  TRIAGE_VERSION,
} from "./store/findings.ts";

async function listMatchingFindings({ store }: Call, query: FindingQuery): Promise<Page<Finding>> {
  if (query.serverId !== undefined) await clusterIdOf(store.db, query.serverId);
  if (query.indexId !== undefined) await locateIndex(store.db, query.indexId);
  return listFindings(store.db, query);
}

async function changeFinding(
  { store, actor }: Call,
  findingId: number,
  change: FindingChange,
): Promise<FindingWithHistory> {
  await store.db.$transaction(async (tx) => {
    const finding = await getFinding(tx, findingId);
    const isRestoring = change.state === "open" && isSetAside(finding);
    if (finding.state === "closed" && !isRestoring)
      throw new Problem("conflict", "This finding has closed.", { fix: "There is nothing left to do." });
    if (finding.state === "waiting" && !isRestoring)
      throw new Problem("conflict", "This finding has not opened yet.", {
        fix: "It may still clear by itself.",
      });
    await saveFindingChange(tx, findingId, change, actor.name);
  });
  return getFinding(store.db, findingId);
}

const FINDINGS = sheet<Finding>(
  "findings",
  `id serverId serverName indexId database schema name tableSchema table kind severity state isSuspected bytesAtStake
  summary cause causeKind evidence cautions statements openedAt observedAt closedAt snoozedUntil note isDismissed
  subjectKind`,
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
