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
import { formatTriage } from "@/server/findings/format.ts";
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
    effect:
      "A snoozed finding is left out of the open findings, the counts and leafwatch check until the snooze ends.",
    hint: "Optional.",
  },
  dismissed: {
    verb: "Dismiss",
    icon: <BellOff />,
    effect:
      "A dismissed finding is left out of the open findings, the counts and leafwatch check until someone restores it, even if it gets worse.",
    hint: "Required. Say why no fix is needed.",
  },
};

interface ControlProps {
  triage: Triage;
  /** Follows the verb on the button. */
  label?: string;
  disabled?: boolean;
}

interface SetAsideProps extends ControlProps {
  state: keyof typeof WORDS;
  /** Follows the verb in the dialog's title. */
  subject: string;
  compact?: boolean;
}

export function SetAside({ triage, label, disabled, state, subject, compact }: SetAsideProps): ReactNode {
  const { verb, icon, effect, hint } = WORDS[state];
  const nowMs = useNowMs();
  const [isOpen, setIsOpen] = useState(false);
  const [days, setDays] = useState("7");
  const [note, setNote] = useState("");
  const [hasTried, setHasTried] = useState(false);
  const { change, pending } = triage;
  const problem = hasTried ? triage.problem : null;

  function toggle(open: boolean): void {
    setIsOpen(open);
    setHasTried(false);
  }

  async function submit(event: FormEvent): Promise<void> {
    event.preventDefault();
    const until = new Date(nowMs + Number(days) * DAY_MS).toISOString();
    setHasTried(true);
    if (!(await change(state === "snoozed" ? { state, until, note } : { state, note }))) return;
    toggle(false);
    setNote("");
  }

  return (
    <Dialog.Root open={isOpen} onOpenChange={toggle}>
      <Dialog.Trigger asChild>
        <Button
          variant="quiet"
          icon={icon}
          title={compact ? verb : undefined}
          className="px-2!"
          disabled={disabled}
        >
          <span className={compact ? "sr-only" : undefined}>
            {verb}
            {label && <span className="max-sm:sr-only"> {label}</span>}
          </span>
        </Button>
      </Dialog.Trigger>
      <Dialog.Portal>
        <Dialog.Overlay className="fixed inset-0 z-40 bg-scrim" />
        <Dialog.Content className="fixed inset-x-4 top-1/5 z-50 mx-auto max-w-md rounded-xl border bg-surface p-5 shadow-xl">
          <form onSubmit={submit} className="flex flex-col gap-3">
            <Dialog.Title className="wrap-anywhere font-semibold text-lg tracking-tight">
              {verb} {subject}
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
              <Button type="submit" variant="primary" busy={pending} disabled={disabled}>
                {verb}
              </Button>
            </div>
          </form>
        </Dialog.Content>
      </Dialog.Portal>
    </Dialog.Root>
  );
}

export function Restore({ triage: { change, pending, problem }, label, disabled }: ControlProps): ReactNode {
  return (
    <div className="flex flex-col items-end">
      <Button
        variant={label ? "quiet" : "secondary"}
        icon={<Undo2 />}
        busy={pending}
        disabled={disabled}
        onClick={() => change({ state: "open", note: "" })}
      >
        <span>Restore{label && <span className="max-sm:sr-only"> {label}</span>}</span>
      </Button>
      <InlineProblem problem={problem} />
    </div>
  );
}

interface FindingTriageProps {
  finding: Triaged & Pick<Finding, "name">;
  /** For a table's row: icons in place of words. */
  compact?: boolean;
}

export function FindingTriage({ finding, compact }: FindingTriageProps): ReactNode {
  const triage = useTriage(finding);
  if (isSetAside(finding)) return <Restore triage={triage} />;
  if (finding.state !== "open") return null;
  const props = { triage, compact, subject: `this finding on ${finding.name}` };
  return (
    <div className="flex justify-end">
      <SetAside {...props} state="snoozed" />
      <SetAside {...props} state="dismissed" />
    </div>
  );
}

type Triaged = Pick<Finding, "id" | "state" | "snoozedUntil" | "isDismissed" | "note">;

export interface Triage {
  /** False if nothing was saved. */
  change: (change: FindingChange) => Promise<boolean>;
  pending: boolean;
  problem: ProblemBody | null;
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
    const stored = formatTriage(read.value);
    if (isSetAside(read.value) && stored !== formatTriage(shown) && stored !== told) {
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
