import { useRouter } from "next/navigation";
import { useState } from "react";
import type { DemoStatus } from "@/server/demo/model.ts";
import type { ProblemBody } from "@/server/platform/model/problem.ts";
import { request } from "../live/request.ts";
import { usePolling, useRequest } from "../live/use-request.ts";

const POLL_MS = 500;

interface DemoControl {
  status: DemoStatus;
  /** From the click until the fleet's page replaces the welcome page. */
  busy: boolean;
  problem: ProblemBody | null;
  start: () => Promise<void>;
}

export function useDemo(initial: DemoStatus): DemoControl {
  const router = useRouter();
  const [status, setStatus] = useState(initial);
  const [pollProblem, setPollProblem] = useState<ProblemBody | null>(null);
  const { send, pending, problem } = useRequest();

  function follow(next: DemoStatus | null): void {
    if (next) setStatus(next);
    if (next?.state === "running") router.refresh();
  }
  async function poll(): Promise<void> {
    const answer = await request<DemoStatus>("GET", "/demo");
    setPollProblem(answer.problem);
    follow(answer.value);
  }
  usePolling(poll, status.state === "starting" ? POLL_MS : null);

  return {
    status,
    busy: pending || status.state === "starting" || status.state === "running",
    problem: problem ?? pollProblem,
    start: async () => follow((await send<DemoStatus>("POST", "/demo")).value),
  };
}
