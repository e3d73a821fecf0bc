import { dashboardStarted, type Feature, keeperOf } from "../platform/feature.ts";
import { USERS_OWN } from "../platform/store/retention-rules.ts";
import { labEndpoints } from "./api.ts";
import { labCommand } from "./command/lab.ts";
import { LabKeeper } from "./keeper.ts";

export const lab = {
  title: "Lab",
  endpoints: labEndpoints,
  commands: labCommand,
  keeper: LabKeeper,
  listeners: [
    dashboardStarted.listen(async (_, interrupt, services) =>
      keeperOf(services, LabKeeper).stopOn(interrupt),
    ),
  ],
  retention: {
    lab_runs: { part: "records", stays: USERS_OWN },
    lab_cells: { part: "records", stays: "Its rows go with their lab run." },
  },
} satisfies Feature;
