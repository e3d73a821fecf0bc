import { useEffect, useEffectEvent, useState } from "react";
import type { ProblemBody } from "@/server/platform/model/problem.ts";
import { request } from "./request.ts";

interface Requester {
  send: typeof request;
  pending: boolean;
  problem: ProblemBody | null;
}

/** `request`, with the state that a button needs. */
export function useRequest(): Requester {
  const [pending, setPending] = useState(false);
  const [problem, setProblem] = useState<ProblemBody | null>(null);

  async function send<Value>(...call: Parameters<typeof request>): ReturnType<typeof request<Value>> {
    setPending(true);
    setProblem(null);
    const answer = await request<Value>(...call);
    setProblem(answer.problem);
    setPending(false);
    return answer;
  }
  return { send, pending, problem };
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
