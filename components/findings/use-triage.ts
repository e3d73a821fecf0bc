import { useRouter } from "next/navigation";
import { useState } from "react";
import type { Finding, FindingChange } from "@/server/findings/model/finding.ts";
import type { ProblemBody } from "@/server/platform/model/problem.ts";
import { request } from "../live/request.ts";

export type Triaged = Pick<Finding, "id" | "state" | "snoozedUntil" | "note">;

interface Triage {
  /** False if nothing was saved. */
  change: (change: FindingChange) => Promise<boolean>;
  pending: boolean;
  problem: ProblemBody | null;
}

function describe({ state, snoozedUntil, note }: Triaged): string {
  const until = state === "snoozed" ? ` until ${snoozedUntil?.slice(0, 10)}` : "";
  return `${state}${until}${note ? `, with the note "${note}"` : ""}`;
}

/** Replaces someone else's snooze or dismissal only after the user has been shown it. */
export function useTriage(shown: Triaged): Triage {
  const router = useRouter();
  const [pending, setPending] = useState(false);
  const [problem, setProblem] = useState<ProblemBody | null>(null);
  const [told, setTold] = useState<string | null>(null);
  const path = `/findings/${shown.id}`;

  async function write(body: FindingChange): Promise<ProblemBody | null> {
    const read = await request<Finding>("GET", path);
    if (read.problem) return read.problem;
    const stored = describe(read.value);
    const isSetAside =
      read.value.state === "snoozed" || read.value.state === "dismissed" || read.value.note !== null;
    if (isSetAside && stored !== describe(shown) && stored !== told) {
      setTold(stored);
      const message = `Not saved: this finding is now ${stored}.`;
      return { code: "conflict", message, fix: "Press the button again to go ahead.", fields: {} };
    }
    return (await request("PATCH", path, body, read.version)).problem;
  }

  async function change(body: FindingChange): Promise<boolean> {
    setPending(true);
    setProblem(null);
    const refusal = await write(body);
    setProblem(refusal);
    setPending(false);
    if (!refusal) router.refresh();
    return !refusal;
  }
  return { change, pending, problem };
}
