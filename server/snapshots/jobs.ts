import type { PageDamage } from "../catalog/model/damage.ts";
import type { Link } from "../platform/connections/link.ts";
import type { Session } from "../platform/connections/session.ts";
import { describeError, isProblem } from "../platform/model/problem.ts";
import { watchForDamage } from "./damage.ts";

export const MOST_JOBS = 8;

export interface JobsSink {
  damaged?(damage: PageDamage): Promise<void>;
  /** A further connection was refused, so the run goes on with `count` jobs. */
  fewerJobs?(count: number, reason: string): void;
}

/** The connections over which the ranges of one index are read side by side. The first is the run's own. */
export class Jobs {
  readonly #link: Link;
  readonly #sink: JobsSink;
  #count: number;

  constructor(link: Link, count: number, sink: JobsSink) {
    this.#link = link;
    this.#count = count;
    this.#sink = sink;
  }

  /** Gives `work` up to `wanted` sessions. The further ones last only as long as it does. */
  async use<Result>(wanted: number, work: (sessions: Session[]) => Promise<Result>): Promise<Result> {
    const further: Link[] = [];
    try {
      while (further.length + 1 < Math.min(wanted, this.#count)) {
        const link = this.#link.another();
        if (this.#sink.damaged) watchForDamage(link, this.#sink.damaged);
        try {
          await link.connect();
          further.push(link);
        } catch (error) {
          if (!isProblem(error)) throw error;
          this.#count = further.length + 1;
          this.#sink.fewerJobs?.(this.#count, describeError(error));
        }
      }
      return await work([this.#link, ...further]);
    } finally {
      await Promise.all(further.map((link) => link.close()));
    }
  }
}
