import { useRouter } from "next/navigation";
import { useEffect, useEffectEvent, useState, useTransition } from "react";
import { numberOrText } from "@/components/forms/typed-values.ts";
import { useRequest } from "@/components/live/use-request.ts";
import type { Operation, OperationPreview } from "@/server/maintenance/model/operation.ts";
import type { ProblemBody } from "@/server/platform/model/problem.ts";
import { operationHref, type PreviewTarget, targetPath } from "./operation-view.ts";
import { takeClick } from "./preview-button.tsx";

interface PreviewOptions {
  /** On the browser's clock, as a datetime-local field gives it. */
  stopAt: string;
  minGainPercent: string;
}

export interface PreviewState {
  options: PreviewOptions;
  edit: (change: Partial<PreviewOptions>) => void;
  preview: OperationPreview | null;
  /** The options have changed since, or a later attempt failed, so it does not say what would happen. */
  isOutdated: boolean;
  run: () => Promise<void>;
  start: () => Promise<void>;
  running: boolean;
  starting: boolean;
  problem: ProblemBody | null;
}

function requestOf({ kind }: PreviewTarget, { stopAt, minGainPercent }: PreviewOptions): object {
  const window = { stopAt: stopAt === "" ? null : (new Date(stopAt).toJSON() ?? stopAt) };
  if (kind === "build") return window;
  return {
    kind,
    ...window,
    minGainPercent: minGainPercent.trim() === "" ? null : numberOrText(minGainPercent),
  };
}

export function usePreview(target: PreviewTarget, partitions: string[] | undefined): PreviewState {
  const router = useRouter();
  const [options, setOptions] = useState<PreviewOptions>({ stopAt: "", minGainPercent: "" });
  const [preview, setPreview] = useState<OperationPreview | null>(null);
  const [previewedRequest, setPreviewedRequest] = useState<string | null>(null);
  const [problem, setProblem] = useState<ProblemBody | null>(null);
  const [leaving, startLeaving] = useTransition();
  const previewer = useRequest();
  const starter = useRequest();
  const path = targetPath(target);
  const request = { ...requestOf(target, options), partitions };

  async function run(): Promise<void> {
    setProblem(null);
    const answer = await previewer.send<OperationPreview>("POST", `${path}/operation-previews`, request);
    setProblem(answer.problem);
    setPreviewedRequest(answer.value && JSON.stringify(request));
    if (answer.value) setPreview(answer.value);
  }

  async function start(): Promise<void> {
    const { value, problem } = await starter.send<Operation>("POST", `${path}/operations`, request);
    setProblem(problem);
    if (value) startLeaving(() => router.push(operationHref(value.id)));
  }

  const runIfClicked = useEffectEvent(() => takeClick(target) && run());
  useEffect(() => void runIfClicked(), []);

  return {
    options,
    edit: (change) => setOptions({ ...options, ...change }),
    preview,
    isOutdated: previewedRequest !== JSON.stringify(request),
    run,
    start,
    running: previewer.pending,
    starting: starter.pending || leaving,
    problem,
  };
}
