import { type Api, backend } from "@/server/main/published.ts";
import type { Actor } from "@/server/platform/model/access.ts";
import { sharedWork } from "@/server/platform/model/shared-work.ts";

/** What many pages ask at once. They are called in no user's name, so an answer can depend on the role alone. */
const SHARED = [
  "countIndexes",
  "getDemo",
  "getFleetTotals",
  "getMaintenancePause",
  "getServer",
  "getTrend",
  "listChannels",
  "listFindings",
  "listIndexes",
  "listOperations",
  "listServers",
  "listSilences",
  "sumDroppable",
] as const satisfies (keyof Api)[];

const share = sharedWork();

/** Readers of one role who ask the same at the same time get one answer, so a page must not change what it reads. */
export function sharedApiFor(actor: Actor): Api {
  const { role } = actor;
  const ofRole = backend().apiFor({ name: "a page", role, userId: null, via: "session" });
  const shared = SHARED.map((name) => {
    const ask = ofRole[name] as (...given: unknown[]) => Promise<unknown>;
    return [name, (...given: unknown[]) => share(JSON.stringify([role, name, given]), () => ask(...given))];
  });
  return { ...backend().apiFor(actor), ...Object.fromEntries(shared) };
}
