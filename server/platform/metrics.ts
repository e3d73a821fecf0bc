import type { Queries } from "./store/store.ts";

// What Leafwatch tells Prometheus. Names, types and labels are public: add to them, and change none.

export interface MetricDefinition<Label extends string = string> {
  type: "gauge" | "counter";
  labels: readonly Label[];
  help: string;
}

export function gauge<const Label extends string = never>(
  help: string,
  labels: readonly Label[] = [],
): MetricDefinition<NoInfer<Label>> {
  return { type: "gauge", labels, help };
}

export function counter<const Label extends string = never>(
  help: string,
  labels: readonly Label[] = [],
): MetricDefinition<NoInfer<Label>> {
  return { type: "counter", labels, help };
}

type Definitions = Record<string, MetricDefinition>;

/** An unknown value makes no series. */
export type AddSeries<Metrics extends Definitions = Definitions> = <Name extends keyof Metrics & string>(
  name: Name,
  labels: Record<Metrics[Name]["labels"][number], string>,
  value: number | boolean | null | undefined,
) => void;

export interface MetricSet {
  definitions: Definitions;
  /** It reads the store alone, so that every dashboard tells of every worker. */
  collect(add: AddSeries, db: Queries): Promise<void>;
}

export function defineMetrics<Metrics extends Definitions>(
  definitions: Metrics,
  collect: (add: AddSeries<Metrics>, db: Queries) => Promise<void>,
): MetricSet {
  return { definitions, collect };
}
