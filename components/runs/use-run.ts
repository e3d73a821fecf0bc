import { useRouter } from "next/navigation";
import { useState } from "react";
import type { IndexCheckRequest } from "@/server/integrity/model.ts";
import type { ProblemBody } from "@/server/platform/model/problem.ts";
import { isActive, type Run, type SnapshotRequest } from "@/server/runs/model.ts";
import { request } from "../live/request.ts";
import { usePolling, useRequest } from "../live/use-request.ts";

const POLL_MS = 400;

interface RunControl {
  /** The run under way, whoever started it. */
  active: Run | null;
  /** The run that this page last started or cancelled, once it has ended. */
  ended: Run | null;
  start: (body?: SnapshotRequest | IndexCheckRequest) => Promise<void>;
  cancel: () => Promise<void>;
  starting: boolean;
  problem: ProblemBody | null;
}

/** Starts a run by posting to `path`, and follows it to its end. `known` is one that the page came with. */
export function useRun(path: string, known: Run | undefined): RunControl {
  const router = useRouter();
  const [followed, setFollowed] = useState<Run | null>(null);
  const starter = useRequest();
  const canceller = useRequest();
  const ended = followed && !isActive(followed) ? followed : null;
  const own = ended ? null : followed;
  const active = own ?? (known && known.id !== ended?.id ? known : null);

  function follow(run: Run | null): void {
    if (!run) return;
    setFollowed(run);
    if (!isActive(run)) router.refresh();
  }
  usePolling(async () => follow((await request<Run>("GET", `/runs/${own?.id}`)).value), own && POLL_MS);

  return {
    active,
    ended,
    start: async (body) => follow((await starter.send<Run>("POST", path, body)).value),
    cancel: async () => follow((await canceller.send<Run>("POST", `/runs/${active?.id}/cancel`)).value),
    starting: starter.pending || own !== null,
    problem: starter.problem ?? canceller.problem,
  };
}
