import type { Logger } from "pino";
import { describeError, isProblem, Problem } from "../../platform/model/problem.ts";
import { storeProblem } from "../../platform/store/failures.ts";

/** What a client is told of a failure. The text of an unforeseen one goes to the log alone. */
export function explain(log: Logger, error: unknown, route: string): Problem {
  if (isProblem(error)) return error;
  log.error({ route, error: describeError(error) }, "A request failed.");
  return (
    storeProblem(error) ??
    new Problem("internal", "Leafwatch could not answer.", { fix: "Its log gives the cause." })
  );
}
