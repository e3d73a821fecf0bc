"use client";

import clsx from "clsx";
import { Play } from "lucide-react";
import { useRouter } from "next/navigation";
import { type ReactNode, useEffect, useState, useTransition } from "react";
import { bindFields } from "@/components/forms/bind-fields.ts";
import { Form } from "@/components/forms/form.tsx";
import { type Answer, request } from "@/components/live/request.ts";
import { useRequest } from "@/components/live/use-request.ts";
import { Button } from "@/components/ui/button.tsx";
import { Card, CardBody } from "@/components/ui/card.tsx";
import { Disclosure } from "@/components/ui/disclosure.tsx";
import { Checkbox, TextField } from "@/components/ui/field.tsx";
import { Notice, ProblemNotice } from "@/components/ui/notice.tsx";
import {
  DEFAULT_IO_CONCURRENCY,
  LAB_PRESETS,
  type LabPreset,
  type LabPreview,
  type LabRequest,
  type LabRun,
} from "@/server/lab/model.ts";
import { formatBytes, formatCounted } from "@/server/platform/format/quantities.ts";
import { checkDraft, EMPTY_DRAFT, type LabDraft } from "./lab-draft.ts";
import { LabFilters } from "./lab-filters.tsx";
import { formatGuess, PRESET_LABELS } from "./lab-words.ts";

const TYPING_PAUSE_MS = 250;

interface PreviewState {
  /** The last one, which stays up while the next loads. */
  answer: Answer<LabPreview> | null;
  isCurrent: boolean;
}

/** Asks again when the request changes, and when a run starts or ends, since that changes the answer. */
function useLabPreview(labRequest: LabRequest | null, runningId: number | null): PreviewState {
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

const PRESET_NOTES: Record<LabPreset, string> = {
  quick: "Every workload, at up to 1M rows.",
  standard: "Up to 10M rows, and more rounds.",
  full: "All cases that the patch's author published, up to 50M rows.",
};

function Presets({
  value,
  onChange,
}: {
  value: LabPreset;
  onChange: (preset: LabPreset) => void;
}): ReactNode {
  return (
    <div role="radiogroup" aria-label="Preset" className="grid gap-2 md:grid-cols-3 md:gap-4">
      {LAB_PRESETS.map((preset) => (
        <label
          key={preset}
          className="flex cursor-pointer gap-2.5 rounded-lg border px-3 py-2.5 text-sm hover:bg-subtle has-checked:border-ink"
        >
          <input
            type="radio"
            name="preset"
            checked={preset === value}
            onChange={() => onChange(preset)}
            className="mt-0.5 size-4 shrink-0 accent-ink"
          />
          <span>
            <span className="block font-medium">{PRESET_LABELS[preset]}</span>{" "}
            <span className="text-muted text-xs">{PRESET_NOTES[preset]}</span>
          </span>
        </label>
      ))}
    </div>
  );
}

function Cost({ preview }: { preview: LabPreview }): ReactNode {
  const { cellCount, estimatedMs, neededBytes, freeBytes, folder } = preview;
  return (
    <>
      <p className="font-medium">
        {formatCounted(cellCount, "cell")}, about {formatGuess(estimatedMs)}
      </p>
      <p className="text-muted text-sm">
        Needs {formatBytes(neededBytes)}
        {freeBytes !== null && ` of the ${formatBytes(freeBytes)} free in ${folder}`}.
      </p>
    </>
  );
}

function filterLabel({ ticked, rows, rangeEntries }: LabDraft): string {
  const count = [...Object.values(ticked), rows.trim(), rangeEntries.trim()].filter(
    ({ length }) => length,
  ).length;
  return count === 0 ? "Filters" : `Filters (${count} set)`;
}

export function LabForm({ runningId }: { runningId: number | null }): ReactNode {
  const router = useRouter();
  const [draft, setDraft] = useState(EMPTY_DRAFT);
  const [sent, setSent] = useState<LabDraft | null>(null);
  const [leaving, startLeaving] = useTransition();
  const starter = useRequest();
  const { request, errors } = checkDraft(draft);
  const { answer, isCurrent } = useLabPreview(request, runningId);
  const edit = (change: Partial<LabDraft>): void => setDraft((current) => ({ ...current, ...change }));

  const field = bindFields({ draft, errors, edit });
  const preview = request && answer?.value;
  const refusal = preview?.refusal ?? undefined;
  const isAboutFolder = preview && draft.folder.trim() !== "" && refusal?.includes(preview.folder);
  const startProblem = sent === draft ? starter.problem : null;
  const problem = startProblem ?? (request && answer?.problem) ?? null;
  const busy = starter.pending || leaving;

  // A refusal does not disable the button: the disk may have been cleared since the preview.
  async function start(): Promise<void> {
    if (!request) return;
    setSent(draft);
    const { value: run } = await starter.send<LabRun>("POST", "/lab-runs", request);
    if (run) startLeaving(() => router.push(`/lab/${run.id}`));
  }

  return (
    <Card
      title="New run"
      description="A run is a set of comparisons, called cells. It keeps the disk and one or two cores busy, so start it on a quiet machine."
    >
      <Form pending={busy} onSubmit={start}>
        <CardBody>
          <Presets value={draft.preset} onChange={(preset) => edit({ preset })} />
          <div className="grid gap-4 md:grid-cols-3">
            <TextField
              label="Rounds"
              hint="How many times each side of a comparison is timed."
              placeholder="Set by the preset"
              inputMode="numeric"
              {...field("rounds")}
            />
            <TextField
              label="I/O concurrency"
              hint="Sets effective_io_concurrency and maintenance_io_concurrency."
              placeholder={String(DEFAULT_IO_CONCURRENCY)}
              inputMode="numeric"
              {...field("ioConcurrency")}
            />
            <TextField
              label="Folder"
              hint="A folder on the disk to measure, on the machine that runs Leafwatch."
              placeholder="Leafwatch's data folder"
              {...field("folder")}
              error={errors.folder ?? (isAboutFolder ? refusal : undefined)}
            />
          </div>
          <Checkbox
            label="Self-check"
            hint="Makes both sides of each comparison the same, to show how often noise alone looks like a difference."
            checked={draft.selfCheck}
            onChange={(selfCheck) => edit({ selfCheck })}
          />
        </CardBody>
        <Disclosure label={filterLabel(draft)} reveals={Boolean(errors.rows ?? errors.rangeEntries)}>
          <LabFilters {...{ draft, errors, edit }} />
        </Disclosure>
        <CardBody>
          <ProblemNotice problem={problem} />
          {refusal && !isAboutFolder && !problem && <Notice tone="warning" role="alert" title={refusal} />}
          <div className="flex min-h-11 items-center justify-between gap-4">
            <div
              role="status"
              aria-label="Preview"
              aria-busy={request !== null && !isCurrent}
              className={clsx("wrap-anywhere min-w-0 tabular-nums", !isCurrent && "text-muted")}
            >
              {preview && <Cost preview={preview} />}
              {!request && "Correct the marked fields to see what the run would take."}
              {request && !answer && "Working out what it would take…"}
            </div>
            <Button type="submit" variant="primary" icon={<Play />} busy={busy} disabled={!request}>
              Start run
            </Button>
          </div>
        </CardBody>
      </Form>
    </Card>
  );
}
