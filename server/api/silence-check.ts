import { ALERT_KIND_LABELS } from "../alerts/format.ts";
import type { NewSilence } from "../alerts/model/alert.ts";
import { stepOf } from "../alerts/model/announcement.ts";
import { fieldProblem } from "../platform/model/problem.ts";
import type { Queries } from "../platform/store/store.ts";
import { hasIndexLike, readSilenceTargets } from "../store/silence-targets.ts";

/** Whoever sets a silence with a mistake in it would start their work and page the team. */
export async function refuseUnmatchable(db: Queries, silence: NewSilence): Promise<void> {
  const { serverId, tag, kind, indexPattern } = silence;
  if (kind && stepOf(kind) === "end") {
    const message = `“${ALERT_KIND_LABELS[kind]}” always goes to the channels that were told of the trouble.`;
    throw fieldProblem("kind", message, "Silence the trouble itself.");
  }
  const isAboutServers = kind?.startsWith("server-") ?? false;
  if (kind && isAboutServers && indexPattern !== null) {
    const message = `“${ALERT_KIND_LABELS[kind]}” is about no index.`;
    throw fieldProblem("indexPattern", message, "Leave the index out, or choose another kind.");
  }
  const servers = await readSilenceTargets(db);
  const named = servers.filter(({ id }) => serverId === null || id === serverId);
  if (serverId !== null && named.length === 0)
    throw fieldProblem("serverId", `There is no server ${serverId}.`, "It may have been removed.");
  // An alert about an index has the tags of its whole cluster.
  const tagged = named.filter(
    ({ tags, clusterTags }) => tag === null || (isAboutServers ? tags : clusterTags).includes(tag),
  );
  if (tag !== null && tagged.length === 0) {
    const message =
      serverId === null ? `No server has the tag ${tag}.` : `This server does not have the tag ${tag}.`;
    throw fieldProblem("tag", message, "Choose another tag, or none.");
  }
  const clusterIds = tagged.map(({ clusterId }) => clusterId);
  if (indexPattern !== null && !(await hasIndexLike(db, clusterIds, indexPattern))) {
    const message = `No watched index${(serverId ?? tag) === null ? "" : " there"} matches ${indexPattern}.`;
    throw fieldProblem(
      "indexPattern",
      message,
      "Write name or schema.name, with * for any text. Case matters.",
    );
  }
}
