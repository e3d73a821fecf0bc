import { FEATURES } from "../server/features.ts";

/** What all features tell Prometheus, by name. */
export const METRICS = Object.assign({}, ...FEATURES.map((feature) => feature.metrics?.definitions));
