import { useRouter } from "next/navigation";
import { useRef, useState } from "react";
import { usePolling } from "@/components/live/use-request.ts";
import { isResumable, type LabRunSummary } from "@/server/lab/model.ts";
import { request } from "../live/request.ts";

// The page shares the machine with the measurement, so it asks for little and seldom.
const PROGRESS_MS = 2000;
const CELLS_MS = 15_000;

interface FollowedRun {
  run: LabRunSummary;
  /** Leafwatch did not answer the last poll. */
  isSilent: boolean;
}

/**
 * Follows a run's progress. It refreshes the page when the status changes, and now and then for new
 * cells. A run that stopped early is watched slowly, since a command may resume it.
 */
export function useLabProgress(known: LabRunSummary): FollowedRun {
  const router = useRouter();
  const [polled, setPolled] = useState<{ run: LabRunSummary; after: LabRunSummary } | null>(null);
  const [isSilent, setIsSilent] = useState(false);
  const pollsSinceRefresh = useRef(0);

  async function poll(): Promise<void> {
    const { value: run, problem } = await request<LabRunSummary>("GET", `/lab-runs/${known.id}/progress`);
    setIsSilent(problem !== null);
    if (problem?.code === "not-found") router.refresh();
    if (!run) return;
    setPolled({ run, after: known });
    pollsSinceRefresh.current += 1;
    const isDue = pollsSinceRefresh.current * PROGRESS_MS >= CELLS_MS && run.doneCount !== known.doneCount;
    if (run.status === known.status && !isDue) return;
    pollsSinceRefresh.current = 0;
    router.refresh();
  }
  const restingMs = isResumable(known) ? CELLS_MS : null;
  usePolling(poll, known.status === "running" ? PROGRESS_MS : restingMs);

  return { run: polled?.after === known ? polled.run : known, isSilent };
}
