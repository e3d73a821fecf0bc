import { formatFindingCounts } from "../findings/format.ts";
import { STALE_GRACE_MS } from "../fleet/model/server-state.ts";
import type { Services, Stoppable } from "../platform/feature.ts";
import { periodicJob, repeat } from "../platform/queue/repeat.ts";
import type { Store } from "../platform/store/store.ts";
import { plainMessage } from "./grouping.ts";
import { nextDigestAt } from "./model/channel.ts";
import { settleAlerts } from "./settle.ts";
import { watchForecasts } from "./sources/forecasts.ts";
import { watchServers } from "./sources/servers.ts";
import { lockDueDigests, setNextDigest } from "./store/channels.ts";
import { readDigest } from "./store/digest.ts";
import { queueDelivery } from "./store/outbox.ts";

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
export const ALERT_JOBS = [
  periodicJob("Sending alerts that were held back", SETTLE_POLL_MS, ({ store }) => settleAlerts(store)),
  periodicJob("The weekly digest", POLL_MS, ({ store }) => queueDueDigests(store, new Date())),
  periodicJob("Watching forecasts", FORECAST_POLL_MS, ({ store }, stopping) =>
    watchForecasts(store, stopping),
  ),
  startStalenessWatch,
];
