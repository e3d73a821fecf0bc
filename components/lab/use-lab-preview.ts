import { useEffect, useState } from "react";
import type { LabRequest } from "@/server/lab/model/request.ts";
import type { LabPreview } from "@/server/lab/model/run.ts";
import { type Answer, request } from "../live/request.ts";

const TYPING_PAUSE_MS = 250;

export interface PreviewState {
  /** The last one, which stays up while the next loads. */
  answer: Answer<LabPreview> | null;
  isCurrent: boolean;
}

/** Asks again when the request changes, and when a run starts or ends, since that changes the answer. */
export function useLabPreview(labRequest: LabRequest | null, runningId: number | null): PreviewState {
  const question = labRequest && JSON.stringify({ labRequest, runningId });
  const [last, setLast] = useState<{ question: string; answer: Answer<LabPreview> } | null>(null);
  useEffect(() => {
    if (question === null) return;
    let isWanted = true;
    const timer = setTimeout(async () => {
      const answer = await request<LabPreview>("POST", "/lab-previews", JSON.parse(question).labRequest);
      if (isWanted) setLast({ question, answer });
    }, TYPING_PAUSE_MS);
    return () => {
      isWanted = false;
      clearTimeout(timer);
    };
  }, [question]);
  return { answer: last?.answer ?? null, isCurrent: last?.question === question };
}
