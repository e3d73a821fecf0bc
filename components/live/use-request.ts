import { useRouter } from "next/navigation";
import { useEffect, useEffectEvent, useState, useTransition } from "react";
import type { ProblemBody } from "@/server/platform/model/problem.ts";
import { request } from "./request.ts";

interface Requester {
  send: typeof request;
  /** Sends, and then shows the page as it has become. False if the request was refused. */
  sendAndRefresh: (...call: Parameters<typeof request>) => Promise<boolean>;
  /** For work that is not one JSON request. */
  track: (work: Promise<ProblemBody | null>) => Promise<ProblemBody | null>;
  pending: boolean;
  refreshing: boolean;
  problem: ProblemBody | null;
}

/** `request`, with the state that a button needs. */
export function useRequest(): Requester {
  const router = useRouter();
  const [pending, setPending] = useState(false);
  const [refreshing, startRefresh] = useTransition();
  const [problem, setProblem] = useState<ProblemBody | null>(null);

  async function track(work: Promise<ProblemBody | null>): Promise<ProblemBody | null> {
    setPending(true);
    setProblem(null);
    const refusal = await work;
    setProblem(refusal);
    setPending(false);
    return refusal;
  }

  async function send<Value>(...call: Parameters<typeof request>): ReturnType<typeof request<Value>> {
    const answer = request<Value>(...call);
    await track(answer.then(({ problem }) => problem));
    return answer;
  }

  async function sendAndRefresh(...call: Parameters<typeof request>): Promise<boolean> {
    const isDone = !(await send(...call)).problem;
    if (isDone) startRefresh(() => router.refresh());
    return isDone;
  }
  return { send, sendAndRefresh, track, pending, refreshing, problem };
}

/** Calls `poll` while the tab is visible, and at once when it comes back. Calls never overlap. */
export function usePolling(poll: () => Promise<void>, intervalMs: number | null): void {
  const latestPoll = useEffectEvent(poll);
  useEffect(() => {
    if (intervalMs === null) return;
    let busy = false;
    async function tick(): Promise<void> {
      if (busy || document.hidden) return;
      busy = true;
      await latestPoll().finally(() => {
        busy = false;
      });
    }
    const timer = setInterval(tick, intervalMs);
    document.addEventListener("visibilitychange", tick);
    return () => {
      clearInterval(timer);
      document.removeEventListener("visibilitychange", tick);
    };
  }, [intervalMs]);
}
