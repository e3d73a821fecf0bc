import { accounts, type sessionEndpoints } from "./accounts/feature.ts";
import { alerts } from "./alerts/feature.ts";
import { audit } from "./audit/feature.ts";
import { catalog } from "./catalog/feature.ts";
import { clusters } from "./clusters/feature.ts";
import { demo } from "./demo/feature.ts";
import { doctor } from "./doctor/feature.ts";
import { findings } from "./findings/feature.ts";
import { fleet } from "./fleet/feature.ts";
import { forecast } from "./forecast/feature.ts";
import { history } from "./history/feature.ts";
import { indexes } from "./indexes/feature.ts";
import { integrity } from "./integrity/feature.ts";
import { lab } from "./lab/feature.ts";
import { maintenance } from "./maintenance/feature.ts";
import { monitoring } from "./monitoring/feature.ts";
import type { Features } from "./platform/feature.ts";
import type { ApiOf } from "./platform/http/endpoint.ts";
import { probes } from "./probes/feature.ts";
import { recall } from "./recall/feature.ts";
import { report } from "./report/feature.ts";
import type { RunFeature, RunHandler } from "./runs/execute-run.ts";
import { runs } from "./runs/feature.ts";
import type { RunKind } from "./runs/model.ts";
import { snapshots } from "./snapshots/feature.ts";
import { sources } from "./sources/feature.ts";
import { storage } from "./storage/feature.ts";
import { tables } from "./tables/feature.ts";
import { thresholds } from "./thresholds/feature.ts";
import { timings } from "./timings/feature.ts";
import { workload } from "./workload/feature.ts";

/** Every feature, in the order of their folders: each may import those before it. */
export const FEATURES = [
  audit,
  clusters,
  runs,
  catalog,
  thresholds,
  sources,
  history,
  forecast,
  findings,
  indexes,
  tables,
  fleet,
  snapshots,
  timings,
  probes,
  recall,
  integrity,
  workload,
  maintenance,
  lab,
  demo,
  alerts,
  accounts,
  report,
  storage,
  monitoring,
  doctor,
] as const satisfies Features;

type Intersection<Union> = (Union extends unknown ? (one: Union) => void : never) extends (
  all: infer All,
) => void
  ? All
  : never;

/** What all features declare under one key. */
type Declared<Key extends string, One = (typeof FEATURES)[number]> = Intersection<
  One extends Record<Key, infer Part> ? Part : never
>;

function declared<Key extends "endpoints" | "runKinds">(key: Key): Declared<Key> {
  return Object.assign({}, ...FEATURES.map((feature: RunFeature) => feature[key]));
}

export const ENDPOINTS = declared("endpoints");

// A kind of run that no feature handles does not compile.
declared("runKinds") satisfies Record<RunKind, RunHandler>;

/** The endpoints as a page calls them. Each throws a `Problem` for what a user can put right. */
export type Api = ApiOf<Omit<typeof ENDPOINTS, keyof typeof sessionEndpoints>>;

type Json<Answer> = Answer extends Promise<{ mediaType: string }> | Promise<void> ? null : Awaited<Answer>;

/** What each endpoint answers in JSON. The build turns this into the OpenAPI document's schemas. */
export type Answers = {
  [Name in keyof typeof ENDPOINTS]: Json<ReturnType<(typeof ENDPOINTS)[Name]["handle"]>>;
};
