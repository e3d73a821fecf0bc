import type { Context } from "../../api/context.ts";
import { refuseUnmatchable } from "../../api/silence-check.ts";
import { audit } from "../../audit/store.ts";
import type { AlertsApi } from "../../model/alerts-api.ts";
import { formatCounted } from "../../platform/format/quantities.ts";
import type { Actor } from "../../platform/model/access.ts";
import type { Queries } from "../../platform/store/store.ts";
import { formatSilenceScope } from "../format.ts";
import type { Silence } from "../model/alert.ts";
import { listAlerts, readAlertSettings, saveAlertSettings } from "../store/alerts.ts";
import { getChannel, listChannels } from "../store/channels.ts";
import { listDeliveries } from "../store/deliveries.ts";
import { deleteSilence, insertSilence, silencesInForce } from "../store/silences.ts";
import { lookAtForecastsAgain } from "../store/watches.ts";
import { removeChannel, testChannel, writeChannel } from "./channels.ts";
import { undeliveredApi } from "./deliveries.ts";

export function alertsApi(context: Context, actor: Actor): AlertsApi {
  const { db } = context.store;
  const done = { actor: actor.name, outcome: "succeeded" };

  function auditSilence(tx: Queries, action: string, silence: Silence): Promise<void> {
    const { serverId, until, note } = silence;
    const detail = `Until ${until}. ${note}`.trim();
    return audit(tx, { ...done, action, serverId, subject: formatSilenceScope(silence), detail });
  }

  return {
    listAlerts: (query) => listAlerts(db, query),
    getAlertSettings: () => readAlertSettings(db),
    setAlertSettings: (settings) =>
      db.$transaction(async (tx) => {
        await saveAlertSettings(tx, settings);
        await lookAtForecastsAgain(tx);
        const detail = `Forecasts alert ${formatCounted(settings.forecastDays, "day")} ahead.`;
        await audit(tx, { ...done, action: "change-alert-settings", detail });
        return settings;
      }),

    listChannels: (query) => listChannels(db, query),
    getChannel: (channelId) => getChannel(db, channelId),
    addChannel: (channel) => writeChannel(context, actor, null, channel),
    replaceChannel: (channelId, channel) => writeChannel(context, actor, channelId, channel),
    removeChannel: (channelId) => removeChannel(context, actor, channelId),
    testChannel: (channelId) => testChannel(context, channelId),

    listDeliveries: (query) => listDeliveries(db, query),
    ...undeliveredApi(context, actor),

    async listSilences({ limit, offset }) {
      const silences = await silencesInForce(db);
      return { items: silences.slice(offset, offset + limit), total: silences.length, limit, offset };
    },
    addSilence: (wanted) =>
      db.$transaction(async (tx) => {
        await refuseUnmatchable(tx, wanted);
        const silence = await insertSilence(tx, wanted, actor.name);
        await auditSilence(tx, "add-silence", silence);
        return silence;
      }),
    endSilence: (silenceId) =>
      db.$transaction(async (tx) => auditSilence(tx, "end-silence", await deleteSilence(tx, silenceId))),
  };
}
