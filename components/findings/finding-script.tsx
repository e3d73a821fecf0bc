"use client";

import { FileCode } from "lucide-react";
import { Dialog } from "radix-ui";
import { type ReactNode, useState } from "react";
import { useRequest } from "@/components/live/use-request.ts";
import { Button } from "@/components/ui/button.tsx";
import { CodeBlock } from "@/components/ui/code-block.tsx";
import { ProblemNotice } from "@/components/ui/notice.tsx";
import { formatCounted } from "@/server/platform/format/quantities.ts";

/** The script is written afresh each time, so that a finding which has closed meanwhile is left out. */
export function FindingScript({ ids, disabled }: { ids: number[]; disabled: boolean }): ReactNode {
  const { send, pending, problem } = useRequest();
  const [script, setScript] = useState<string | null>(null);

  async function load(): Promise<void> {
    setScript(null);
    const { value } = await send<{ script: string }>("GET", `/findings/script?ids=${ids.join()}`);
    setScript(value?.script ?? null);
  }

  return (
    <Dialog.Root>
      <Dialog.Trigger asChild>
        <Button variant="quiet" icon={<FileCode />} className="px-2!" disabled={disabled} onClick={load}>
          Copy SQL
        </Button>
      </Dialog.Trigger>
      <Dialog.Portal>
        <Dialog.Overlay className="fixed inset-0 z-40 bg-scrim" />
        <Dialog.Content className="fixed inset-x-4 top-[8dvh] z-50 mx-auto flex max-h-[88dvh] max-w-4xl flex-col gap-3 overflow-y-auto rounded-xl border bg-surface p-5 shadow-xl">
          <Dialog.Title className="font-semibold text-lg tracking-tight">
            SQL for {formatCounted(ids.length, "finding")}
          </Dialog.Title>
          <Dialog.Description className="text-muted">
            Save this script as a file and run it with psql. Leafwatch does not run it. Statements that need
            your decision or a maintenance window are commented out.
          </Dialog.Description>
          {pending && <p role="status">Writing the script…</p>}
          <ProblemNotice problem={problem} />
          {script && <CodeBlock language="sql" text={script} scrolls />}
          <div className="flex justify-end">
            <Dialog.Close asChild>
              <Button>Close</Button>
            </Dialog.Close>
          </div>
        </Dialog.Content>
      </Dialog.Portal>
    </Dialog.Root>
  );
}
