import { changesBetween } from "../../audit/changes.ts";
import type { AuditAction } from "../../audit/model.ts";
import { audit } from "../../audit/store.ts";
import { listExport } from "../../platform/exports/endpoints.ts";
import { sheet } from "../../platform/exports/sheet.ts";
import type { Call } from "../../platform/feature.ts";
import { formatCounted } from "../../platform/format/quantities.ts";
import { forAdmin, forOperator, forViewer } from "../../platform/http/endpoint.ts";
import type { Actor } from "../../platform/model/access.ts";
import { type Page, type PageQuery, pageQuery } from "../../platform/model/paging.ts";
import { fieldProblem } from "../../platform/model/problem.ts";
import type { Versioned } from "../../platform/store/settings-versions.ts";
import type { Queries } from "../../platform/store/store.ts";
import { ALERT_KIND_LABELS, formatSilenceScope } from "../format.ts";
import {
  type Alert,
  type AlertQuery,
  type AlertSettings,
  alertQuery,
  alertSettingsInput,
  type NewSilence,
  type Silence,
  silenceInput,
  stepOf,
} from "../model/alert.ts";
import { listAlerts, readAlertSettings, saveAlertSettings } from "../store/alerts.ts";
import {
  deleteSilence,
  hasSubjectLike,
  insertSilence,
  readSilenceTargets,
  silencesInForce,
} from "../store/silences.ts";
import { resetForecastWatches } from "../store/watches.ts";

/** A silence that matches nothing is a mistake, which its author would notice only by paging the team. */
async function refuseUnmatchable(db: Queries, silence: NewSilence): Promise<void> {
  const { serverId, tag, kind, indexPattern } = silence;
  if (kind && stepOf(kind) === "end") {
    const message = `“${ALERT_KIND_LABELS[kind]}” is always sent to the channels that were alerted to the problem.`;
    throw fieldProblem("kind", message, "Silence the alert for the problem instead.");
  }
  const isAboutServers = kind?.startsWith("server-") ?? false;
  if (kind && isAboutServers && indexPattern !== null) {
    const message = `“${ALERT_KIND_LABELS[kind]}” alerts do not concern an index.`;
    throw fieldProblem("indexPattern", message, "Leave the index out, or choose another kind.");
  }
  const servers = await readSilenceTargets(db);
  const named = servers.filter(({ id }) => serverId === null || id === serverId);
  if (serverId !== null && named.length === 0)
    throw fieldProblem("serverId", `There is no server ${serverId}.`, "It may have been removed.");
  // An alert about an index has the tags of its whole cluster.
  const tagged = named.filter(
    ({ tags, clusterTags }) => tag === null || (isAboutServers ? tags : clusterTags).includes(tag),
  );
  if (tag !== null && tagged.length === 0) {
    const message =
      serverId === null ? `No server has the tag ${tag}.` : `This server does not have the tag ${tag}.`;
    throw fieldProblem("tag", message, "Choose another tag, or none.");
  }
  const clusterIds = tagged.map(({ clusterId }) => clusterId);
  if (indexPattern !== null && !(await hasSubjectLike(db, clusterIds, indexPattern))) {
    const message = `No watched index${(serverId ?? tag) === null ? "" : " there"} matches ${indexPattern}, nor does a table that has had a finding.`;
    throw fieldProblem(
      "indexPattern",
      message,
      "Write name or schema.name, with * for any text. Case matters.",
    );
  }
}

const ALERTS = sheet<Alert>(
  "alerts",
  "id at serverId serverName kind severity isResolved isSilenced count title detail tags path",
  ({ tags }) => ({ tags: tags.join(", ") }),
);

const SILENCES = sheet<Silence>(
  "silences",
  "id until serverId serverName tag kind indexPattern note actor createdAt",
);

function auditSilence(tx: Queries, actor: Actor, action: AuditAction, silence: Silence): Promise<void> {
  const { serverId, until, note } = silence;
  const detail = `Until ${until}. ${note}`.trim();
  return audit(tx, {
    actor: actor.name,
    outcome: "succeeded",
    action,
    serverId,
    subject: formatSilenceScope(silence),
    detail,
  });
}

async function silencePage({ store }: Call, { limit, offset }: PageQuery): Promise<Page<Silence>> {
  const silences = await silencesInForce(store.db);
  return { items: silences.slice(offset, offset + limit), total: silences.length, limit, offset };
}

function addSilence({ store, actor }: Call, wanted: NewSilence): Promise<Silence> {
  return store.db.$transaction(async (tx) => {
    await refuseUnmatchable(tx, wanted);
    const silence = await insertSilence(tx, wanted, actor.name);
    await auditSilence(tx, actor, "add-silence", silence);
    return silence;
  });
}

function setSettings({ store, actor }: Call, settings: AlertSettings): Promise<AlertSettings> {
  return store.db.$transaction(async (tx) => {
    const changes = changesBetween(await readAlertSettings(tx), settings);
    await saveAlertSettings(tx, settings);
    await resetForecastWatches(tx);
    const detail = `Forecasts alert ${formatCounted(settings.forecastDays, "day")} ahead.`;
    await audit(tx, {
      actor: actor.name,
      outcome: "succeeded",
      action: "change-alert-settings",
      detail,
      changes,
    });
    return settings;
  });
}

const alertPage = ({ store }: Call, query: AlertQuery): Promise<Page<Alert>> => listAlerts(store.db, query);
const versioned: Versioned = { settings: readAlertSettings };

export const alertEndpoints = {
  listAlerts: forViewer("GET /alerts", "List alerts, newest first", alertPage, {
    query: alertQuery,
  }),
  getAlertSettings: forViewer(
    "GET /alert-settings",
    "The settings of all alerts",
    ({ store }) => readAlertSettings(store.db),
    { versioned },
  ),
  setAlertSettings: forAdmin("PUT /alert-settings", "Replace the settings of all alerts", setSettings, {
    body: alertSettingsInput,
    versioned,
  }),
  listSilences: forViewer("GET /alert-silences", "The silences in force", silencePage, {
    query: pageQuery,
  }),
  addSilence: forOperator("POST /alert-silences", "Silence alerts for a time", addSilence, {
    status: 201,
    body: silenceInput,
  }),
  endSilence: forOperator("DELETE /alert-silences/{id}", "End a silence", ({ store, actor }, id) =>
    store.db.$transaction(async (tx) => auditSilence(tx, actor, "end-silence", await deleteSilence(tx, id))),
  ),
  exportAlerts: listExport("GET /alerts/export", "Export alerts", ALERTS, alertPage, alertQuery),
  exportSilences: listExport(
    "GET /alert-silences/export",
    "Export the silences in force",
    SILENCES,
    silencePage,
  ),
};
