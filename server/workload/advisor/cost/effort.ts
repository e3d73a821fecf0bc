/** What a part of a plan takes. */
export interface Effort {
  /** In the planner's units. It decides which plan is chosen, which need not be the one with the fewest pages. */
  cost: number;
  /** Buffer hits and reads, as pg_stat_statements counts them: a page counts each time that it is visited. */
  pages: number;
  /** The part of `cost` that is not for pages. */
  cpu: number;
}

export const NO_EFFORT: Effort = { cost: 0, pages: 0, cpu: 0 };

export function cpuEffort(cpu: number): Effort {
  return { cost: cpu, pages: 0, cpu };
}

/** `first`, and then `next` so many times. */
export function plus(first: Effort, next: Effort, times = 1): Effort {
  return {
    cost: first.cost + times * next.cost,
    pages: first.pages + times * next.pages,
    cpu: first.cpu + times * next.cpu,
  };
}

export function clamp(value: number, least: number, most: number): number {
  return Math.min(Math.max(value, least), most);
}

/** How many of so many places are hit by so many random throws. */
export function placesHit(throws: number, places: number): number {
  return places <= 1
    ? Math.min(throws, 1)
    : Math.min(throws, 1 + (places - 1) * -Math.expm1(-throws / places));
}
