import { useState } from "react";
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
