import { clusterIdOf } from "../../clusters/store/servers.ts";
import { serverJudged } from "../../snapshots/recording/conclude-snapshot.ts";
import { indexesChanged } from "../../snapshots/recording/events.ts";
import { proveChanges } from "./prove.ts";
import { noteChanges } from "./store.ts";

export const PROOF_LISTENERS = [
  indexesChanged.listen(noteChanges),
  serverJudged.listen(async (tx, _, { id: serverId }, services) =>
    proveChanges(services, tx, { serverId, clusterId: await clusterIdOf(tx, serverId) }),
  ),
];
