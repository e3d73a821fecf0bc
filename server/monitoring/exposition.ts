import { Counter, Gauge, Registry } from "prom-client";
import { METRICS, type MetricDefinition, type MetricLabels, type MetricName } from "./model.ts";

/** The series of one scrape. It starts empty, so that nothing lingers of a server or an index that has gone. */
export class Exposition {
  readonly #registry = new Registry();

  /** An unknown value makes no series. prom-client would show 0 for a metric that it merely knows of. */
  add<Name extends MetricName>(
    name: Name,
    labels: MetricLabels<Name>,
    value: number | boolean | null | undefined,
  ): void {
    if (value === null || value === undefined) return;
    const metric = this.#registry.getSingleMetric(name) ?? this.#register(name);
    if (metric instanceof Counter) metric.inc(labels, Number(value));
    else (metric as Gauge).set(labels, Number(value));
  }

  #register(name: MetricName): Counter | Gauge {
    const { type, labels, help }: MetricDefinition = METRICS[name];
    const settings = { name, help, labelNames: labels, registers: [this.#registry] };
    return type === "counter" ? new Counter(settings) : new Gauge(settings);
  }

  /** In Prometheus's text format, version 0.0.4. */
  text(): Promise<string> {
    return this.#registry.metrics();
  }
}
