import { expect, onTestFinished, test } from "vitest";
import { startServer } from "../postgres.ts";
import { variants } from "../suite.ts";
import { errorPoints, loadKindsZoo, type Trial, tryPredictions, worstErrors } from "./kinds-zoo.ts";

/** The default threshold of the `bloat` finding. */
const BLOAT_SHARE = 0.4;

async function tryZoo(major: number, variables: Record<string, string>): Promise<Trial[]> {
  const server = await startServer({ major, settings: { autovacuum: "off" } });
  onTestFinished(server.stop);
  const indexes = await loadKindsZoo(server, variables);
  const client = await server.connect();
  await client.query("CREATE EXTENSION leafwatch");
  return tryPredictions(client, indexes);
}

/** docs/methods/index-kinds.md says why these may miss by more than 10, if their margin says so. */
function allowedPoints({ index, kind, read, marginPoints }: Trial): number {
  const isHard =
    kind === "gin"
      ? index.endsWith("_grown") && read === "sampled"
      : /gist_(.*_thinned|integer_churned)$/.test(index);
  return isHard ? Math.max(10, marginPoints) : 10;
}

function expectAccuracy(trials: Trial[]): void {
  const fresh = trials.filter((trial) => trial.state === "fresh");
  const bloated = trials.filter((trial) => trial.bloatPoints >= 0.6 * trial.sizePoints);
  const uncovered = trials.filter((trial) => errorPoints(trial) > trial.marginPoints + 1);
  expect(Math.min(fresh.length, bloated.length)).toBeGreaterThan(0);
  expect.soft(trials.filter((trial) => !(errorPoints(trial) <= allowedPoints(trial)))).toEqual([]);
  expect.soft(fresh.filter((trial) => trial.predictedPoints - trial.marginPoints > 2)).toEqual([]);
  expect
    .soft(
      bloated.filter((trial) => trial.predictedPoints - trial.marginPoints < BLOAT_SHARE * trial.sizePoints),
    )
    .toEqual([]);
  expect.soft(uncovered.length, JSON.stringify(uncovered)).toBeLessThanOrEqual(0.05 * trials.length);
}

test.each(
  variants(2, [
    [
      18,
      "gin_array|gist_(point|box|integer)|spgist_(kd|text)|hash_integer",
      "fresh|grown|drained|unvacuumed",
    ],
    // Its sorted GiST build is of another sort, and fewer operator classes have one.
    [14, "gist_(point|integer)", "fresh|grown|drained"],
    // Its VACUUM may leave no flag on a leaf.
    [15, "gist_(point|box)", "fresh|drained"],
  ]),
)(
  "on PostgreSQL %i, a few of the zoo's predictions are within 10 points of REINDEX",
  async (major, shapes, states) => {
    expectAccuracy(await tryZoo(major, { rows: "12000", shapes: `^(${shapes})$`, states }));
  },
);

test.for([18, 15, 14])("on PostgreSQL %i, all of them are", { tags: ["long"] }, async (major) => {
  const trials = await tryZoo(major, {});
  console.table(worstErrors(trials));
  expectAccuracy(trials);
});
