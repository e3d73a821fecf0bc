"use client";

import { AlarmClock, BellOff, Undo2 } from "lucide-react";
import { useRouter } from "next/navigation";
import { Dialog } from "radix-ui";
import { type FormEvent, type ReactNode, useState } from "react";
import { useNowMs } from "@/components/live/clock.tsx";
import { request } from "@/components/live/request.ts";
import { useRequest } from "@/components/live/use-request.ts";
import { Button } from "@/components/ui/button.tsx";
import { SelectField, TextField } from "@/components/ui/field.tsx";
import { InlineProblem, ProblemNotice } from "@/components/ui/notice.tsx";
import { type Finding, type FindingChange, isSetAside } from "@/server/findings/model.ts";
import type { ProblemBody } from "@/server/platform/model/problem.ts";
import { DAY_MS } from "@/server/platform/model/time.ts";

const SNOOZE_DAYS = [
  { value: "1", label: "1 day" },
  { value: "7", label: "1 week" },
  { value: "30", label: "30 days" },
  { value: "90", label: "90 days" },
];

const WORDS = {
  snoozed: {
    verb: "Snooze",
    icon: <AlarmClock />,
    effect: "It leaves the inbox, the counts and leafwatch check, and comes back by itself.",
    hint: "Optional.",
  },
  dismissed: {
    verb: "Dismiss",
    icon: <BellOff />,
    effect:
      "It leaves the inbox, the counts and leafwatch check until someone restores it, even if it worsens.",
    hint: "Why it can stay as it is.",
  },
};

interface TriageProps {
  finding: Triaged & Pick<Finding, "name" | "isDismissed">;
  /** For a table's row: icons in place of words. */
  compact?: boolean;
}

function SetAside({ finding, compact, state }: TriageProps & { state: keyof typeof WORDS }): ReactNode {
  const { verb, icon, effect, hint } = WORDS[state];
  const nowMs = useNowMs();
  const [isOpen, setIsOpen] = useState(false);
  const [days, setDays] = useState("7");
  const [note, setNote] = useState("");
  const { change, pending, problem } = useTriage(finding);

  async function submit(event: FormEvent): Promise<void> {
    event.preventDefault();
    const until = new Date(nowMs + Number(days) * DAY_MS).toISOString();
    if (await change(state === "snoozed" ? { state, until, note } : { state, note })) setIsOpen(false);
  }

  return (
    <Dialog.Root open={isOpen} onOpenChange={setIsOpen}>
      <Dialog.Trigger asChild>
        <Button variant="quiet" icon={icon} title={compact ? verb : undefined} className="px-2!">
          <span className={compact ? "sr-only" : undefined}>{verb}</span>
        </Button>
      </Dialog.Trigger>
      <Dialog.Portal>
        <Dialog.Overlay className="fixed inset-0 z-40 bg-scrim" />
        <Dialog.Content className="fixed inset-x-4 top-1/5 z-50 mx-auto max-w-md rounded-xl border bg-surface p-5 shadow-xl">
          <form onSubmit={submit} className="flex flex-col gap-3">
            <Dialog.Title className="wrap-anywhere font-semibold text-lg tracking-tight">
              {verb} this finding on {finding.name}
            </Dialog.Title>
            <Dialog.Description className="text-muted">{effect}</Dialog.Description>
            {state === "snoozed" && (
              <SelectField label="For" value={days} options={SNOOZE_DAYS} onChange={setDays} />
            )}
            <TextField
              label="Note"
              hint={hint}
              error={problem?.fields.note}
              value={note}
              onChange={setNote}
            />
            {!problem?.fields.note && <ProblemNotice problem={problem} />}
            <div className="mt-2 flex justify-end gap-2">
              <Dialog.Close asChild>
                <Button>Cancel</Button>
              </Dialog.Close>
              <Button type="submit" variant="primary" busy={pending}>
                {verb}
              </Button>
            </div>
          </form>
        </Dialog.Content>
      </Dialog.Portal>
    </Dialog.Root>
  );
}

function Restore({ finding }: TriageProps): ReactNode {
  const { change, pending, problem } = useTriage(finding);
  return (
    <div className="flex flex-col items-end">
      <Button icon={<Undo2 />} busy={pending} onClick={() => change({ state: "open", note: "" })}>
        Restore
      </Button>
      <InlineProblem problem={problem} />
    </div>
  );
}

export function FindingTriage(props: TriageProps): ReactNode {
  if (isSetAside(props.finding)) return <Restore {...props} />;
  if (props.finding.state !== "open") return null;
  return (
    <div className="flex justify-end">
      <SetAside {...props} state="snoozed" />
      <SetAside {...props} state="dismissed" />
    </div>
  );
}

type Triaged = Pick<Finding, "id" | "state" | "snoozedUntil" | "note">;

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
function useTriage(shown: Triaged): Triage {
  const router = useRouter();
  const { track, pending, problem } = useRequest();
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
    const refusal = await track(write(body));
    if (!refusal) router.refresh();
    return !refusal;
  }
  return { change, pending, problem };
}
