import { formatFindingCounts } from "../findings/format.ts";
import { batchEnded, findingsChanged } from "../findings/lifecycle.ts";
import { STALE_GRACE_MS } from "../fleet/model/server-state.ts";
import { operationChanged } from "../maintenance/storing-sink.ts";
import { dashboardStarted, type Feature, type Services, type Stoppable } from "../platform/feature.ts";
import { counter, defineMetrics, gauge } from "../platform/metrics.ts";
import { periodicJob, repeat } from "../platform/queue/repeat.ts";
import { FOLLOWS_INDEX, USERS_OWN } from "../platform/store/retention-rules.ts";
import type { Store } from "../platform/store/store.ts";
import { countOf, readTallies } from "../platform/store/tallies.ts";
import { repairingTimes } from "../runs/scheduler.ts";
import { serverJudged } from "../snapshots/recording/conclude-snapshot.ts";
import { serverContacted } from "../snapshots/recording/membership.ts";
import { regressionsFound } from "../workload/proof/prove.ts";
import { alertEndpoints } from "./api/alerts.ts";
import { channelEndpoints } from "./api/channels.ts";
import { deliveryEndpoints } from "./api/deliveries.ts";
import { plainMessage } from "./grouping.ts";
import { nextDigestAt } from "./model/channel.ts";
import { startCourier } from "./sending/courier.ts";
import { settleAlerts } from "./settle.ts";
import { alertFindings } from "./sources/findings.ts";
import { watchForecasts } from "./sources/forecasts.ts";
import { alertOperation } from "./sources/operations.ts";
import { alertRegressions } from "./sources/regressions.ts";
import { alertBlindSpots, alertContact, lacksSnapshots, watchServers } from "./sources/servers.ts";
import { saveDashboardAddress } from "./store/alerts.ts";
import { lockDueDigests, setNextDigest } from "./store/channels.ts";
import { IS_FAILED_ALERT, readDeliveryBacklog } from "./store/deliveries.ts";
import { readDigest } from "./store/digest.ts";
import { closeBatch, queueDelivery, repairAlertTimes } from "./store/outbox.ts";
import { readSnapshotStates } from "./store/watches.ts";

const POLL_MS = 10_000;
const SETTLE_POLL_MS = 5000;
const FORECAST_POLL_MS = 30_000;

/** Weeks that were missed make one digest. */
export function queueDueDigests({ db }: Store, now: Date): Promise<void> {
  return db.$transaction(async (tx) => {
    for (const channel of await lockDueDigests(tx, now)) {
      const digest = await readDigest(tx, channel.routing.tags, now);
      const title = `Weekly digest. Open findings: ${formatFindingCounts(digest.findingCounts) || "none"}${digest.notChecked?.length ? ". Not everything could be checked" : ""}`;
      await queueDelivery(tx, channel.id, { ...plainMessage("digest", title), digest });
      await setNextDigest(tx, channel.id, nextDigestAt(channel.digest, now));
    }
  });
}

function startStalenessWatch({ store, log }: Services): Stoppable {
  const startedMs = performance.now();
  return repeat("Watching for stale servers", POLL_MS, log, async () => {
    // After Leafwatch itself was off, every server is overdue until its first snapshot has begun.
    if (performance.now() - startedMs > STALE_GRACE_MS) await watchServers(store, new Date());
  });
}

/** These raise the alerts that come of time passing. */
const ALERT_JOBS = [
  periodicJob("Sending alerts that were held back", SETTLE_POLL_MS, ({ store }) => settleAlerts(store)),
  periodicJob("The weekly digest", POLL_MS, ({ store }) => queueDueDigests(store, new Date())),
  periodicJob("Watching forecasts", FORECAST_POLL_MS, ({ store }, stopping) =>
    watchForecasts(store, stopping),
  ),
  startStalenessWatch,
];

const KEPT_FOR = "interval '90 days'";

const metrics = defineMetrics(
  {
    leafwatch_server_stale: gauge("1 if two scheduled snapshots in a row have not succeeded.", ["server"]),
    leafwatch_alert_deliveries_total: counter("Alert messages that were delivered or given up.", ["status"]),
    leafwatch_pending_alert_deliveries: gauge("Alert messages waiting to be sent on enabled channels."),
    leafwatch_alert_delivery_wait_seconds: gauge("The age of the oldest alert message waiting to be sent."),
  },
  async (add, db) => {
    for (const state of await readSnapshotStates(db))
      add("leafwatch_server_stale", { server: state.name }, lacksSnapshots(state, new Date()));
    const tallies = await readTallies(db, "delivery");
    for (const status of ["delivered", "failed"])
      add("leafwatch_alert_deliveries_total", { status }, countOf(tallies, "", status));
    const { pendingCount, waitSeconds } = await readDeliveryBacklog(db);
    add("leafwatch_pending_alert_deliveries", {}, pendingCount);
    add("leafwatch_alert_delivery_wait_seconds", {}, waitSeconds);
  },
);

export const alerts = {
  title: "Alerts",
  endpoints: { ...alertEndpoints, ...channelEndpoints, ...deliveryEndpoints },
  jobs: [startCourier, ...ALERT_JOBS],
  listeners: [
    findingsChanged.listen(alertFindings),
    batchEnded.listen(closeBatch),
    serverContacted.listen(alertContact),
    serverJudged.listen(alertBlindSpots),
    operationChanged.listen(alertOperation),
    regressionsFound.listen(alertRegressions),
    repairingTimes.listen(repairAlertTimes),
    dashboardStarted.listen((url, _, { store, sending }) =>
      saveDashboardAddress(store.db, sending.publicUrl ?? url),
    ),
  ],
  metrics,
  retention: {
    alerts: { part: "alerts", deletes: ({ now }) => `r.at < ${now} - ${KEPT_FOR}` },
    // An undelivered message waits for a person. The later ones about its topics stay too, to show that it is outdated.
    alert_deliveries: {
      part: "alerts",
      deletes: ({ now }) => `r.give_up_at < ${now} - ${KEPT_FOR} AND r.status <> 'pending' AND NOT EXISTS (
      SELECT FROM alert_deliveries WHERE ${IS_FAILED_ALERT.sql} AND channel_id = r.channel_id
        AND (id = r.id OR id < r.id AND topics && r.topics))`,
    },
    announcements: {
      part: "alerts",
      deletes: ({ now }) =>
        `r.changed_at < ${now} - ${KEPT_FOR} AND NOT (r.is_open OR r.is_owed OR r.is_heard)`,
    },
    alert_silences: { part: "alerts", deletes: ({ now }) => `r.until < ${now} - ${KEPT_FOR}` },
    alert_channels: { part: "current", stays: USERS_OWN },
    forecast_watches: { part: "current", stays: FOLLOWS_INDEX },
  },
} satisfies Feature;
