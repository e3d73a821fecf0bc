import type { Environment } from "../server/lab/environment.ts";
import { describeMachine } from "../server/lab/format.ts";
import type { Comparison } from "../server/lab/model.ts";

/** The ratio decides. A target inside its interval is flagged, since another run may differ. */
export function judgeTarget({ ratio, interval }: Comparison, targetRatio: number): string {
  if (ratio === null) return "not measured";
  const isClear = interval !== null && (interval.low >= targetRatio || interval.high < targetRatio);
  return `${ratio >= targetRatio ? "yes" : "no"}${isClear ? "" : ", within noise"}`;
}

export function describeEnvironment(environment: Environment): string {
  const settings = Object.entries(environment.settings).map(([name, value]) => `\`${name} = ${value}\``);
  return `${describeMachine(environment)} PostgreSQL ${environment.postgresVersion} with ${settings.join(", ")}.`;
}
