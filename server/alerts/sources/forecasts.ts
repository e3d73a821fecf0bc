import { formatSubject } from "../../findings/format.ts";
import { forecastStored } from "../../forecast/store.ts";
import { DAY_MS } from "../../platform/model/time.ts";
import type { Queries, Store } from "../../platform/store/store.ts";
import { DEFAULT_THRESHOLDS } from "../../thresholds/model.ts";
import type { AlertEvent } from "../model/alert.ts";
import { raiseAlerts } from "../raise.ts";
import { readAlertSettings } from "../store/alerts.ts";
import { readRoutes } from "../store/channels.ts";
import {
  type ForecastCandidate,
  lockForecastWatches,
  readForecastCandidates,
  saveForecastWatches,
} from "../store/watches.ts";

interface ForecastCheck extends ForecastCandidate {
  summary: string;
  isAboveThreshold: boolean;
  /** Until the crossing. Infinite without one. */
  days: number;
}

async function checkForecast(db: Queries, candidate: ForecastCandidate): Promise<ForecastCheck> {
  const index = { id: candidate.indexId, unchangedAt: candidate.unchangedAt?.toISOString() ?? null };
  const forecast = await forecastStored(db, index, { ...DEFAULT_THRESHOLDS, ...candidate.overrides });
  const days = forecast.crossing
    ? (Date.parse(forecast.crossing.at) - Date.now()) / DAY_MS
    : Number.POSITIVE_INFINITY;
  return {
    ...candidate,
    summary: forecast.summary,
    isAboveThreshold: forecast.isAboveThreshold === true,
    days,
  };
}

function eventOf({ indexId, database, schema, name, summary }: ForecastCheck): AlertEvent {
  return {
    kind: "forecast-crossing",
    severity: "warning",
    isResolved: false,
    title: `${formatSubject({ schema, name })} in ${database} is nearing the bloat threshold`,
    detail: null,
    path: `/indexes/${indexId}/history`,
    subject: { indexId, database, schema, name, findingId: null, operationId: null, summary },
  };
}

async function record(
  tx: Queries,
  serverId: number,
  checks: ForecastCheck[],
  withinDays: number,
): Promise<void> {
  const raised = await lockForecastWatches(
    tx,
    serverId,
    checks.map(({ indexId }) => indexId),
  );
  // An alerted crossing must move twice as far off before it can alert again, or a date that wavers would keep alerting.
  const holds = ({ indexId, days, isAboveThreshold }: ForecastCheck): boolean =>
    raised.has(indexId) ? isAboveThreshold || days <= 2 * withinDays : days <= withinDays;
  await saveForecastWatches(
    tx,
    checks.map((one) => ({ indexId: one.indexId, measuredAt: one.measuredAt, isRaised: holds(one) })),
  );
  const news = checks.filter((one) => holds(one) && !raised.has(one.indexId)).sort((a, b) => a.days - b.days);
  await raiseAlerts(tx, serverId, news.map(eventOf));
}

/** Forecasts take reading history, so they are made apart from snapshots, and only if a channel wants them. */
export async function watchForecasts({ db }: Store, shutdown?: AbortSignal): Promise<void> {
  const routes = (await readRoutes(db)).filter(({ enabled }) => enabled);
  if (!routes.some(({ routing }) => routing.kinds?.includes("forecast-crossing") ?? true)) return;
  const { forecastDays } = await readAlertSettings(db);
  const candidates = await readForecastCandidates(db);
  for (const serverId of new Set(candidates.map((one) => one.serverId))) {
    const checks: ForecastCheck[] = [];
    for (const candidate of candidates.filter((one) => one.serverId === serverId)) {
      if (shutdown?.aborted) return;
      checks.push(await checkForecast(db, candidate));
    }
    await db.$transaction((tx) => record(tx, serverId, checks, forecastDays));
  }
}
