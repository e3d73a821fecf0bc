"use client";

import { AlertDialog } from "radix-ui";
import { type ReactNode, useState } from "react";
import { useRequest } from "@/components/live/use-request.ts";
import type { ProblemBody } from "@/server/platform/model/problem.ts";
import { Button } from "./button.tsx";
import { ProblemNotice } from "./notice.tsx";

interface ConfirmProps {
  trigger: ReactNode;
  title: string;
  confirmLabel: string;
  cancelLabel?: string;
  /** The dialog closes if this gives true. */
  onConfirm: () => Promise<boolean>;
  pending: boolean;
  problem: ProblemBody | null;
  /** What will happen. */
  children: ReactNode;
}

/** Asks before something that cannot be undone. */
export function Confirm(props: ConfirmProps): ReactNode {
  const { trigger, title, confirmLabel, onConfirm, pending, problem, children } = props;
  const [isOpen, setIsOpen] = useState(false);
  return (
    <AlertDialog.Root open={isOpen} onOpenChange={setIsOpen}>
      <AlertDialog.Trigger asChild>{trigger}</AlertDialog.Trigger>
      <AlertDialog.Portal>
        <AlertDialog.Overlay className="fixed inset-0 z-40 bg-scrim" />
        <AlertDialog.Content className="fixed inset-x-4 top-1/4 z-50 mx-auto flex max-w-md flex-col gap-3 rounded-xl border bg-surface p-5 shadow-xl">
          <AlertDialog.Title className="wrap-anywhere font-semibold text-lg tracking-tight">
            {title}
          </AlertDialog.Title>
          <AlertDialog.Description className="wrap-anywhere text-muted">{children}</AlertDialog.Description>
          <ProblemNotice problem={problem} />
          <div className="mt-2 flex flex-wrap justify-end gap-2">
            <AlertDialog.Cancel asChild>
              <Button>{props.cancelLabel ?? "Keep it"}</Button>
            </AlertDialog.Cancel>
            <Button
              variant="danger"
              busy={pending}
              onClick={async () => (await onConfirm()) && setIsOpen(false)}
            >
              {confirmLabel}
            </Button>
          </div>
        </AlertDialog.Content>
      </AlertDialog.Portal>
    </AlertDialog.Root>
  );
}

interface ConfirmRequestProps extends Omit<ConfirmProps, "onConfirm" | "pending" | "problem"> {
  method: "POST" | "DELETE";
  path: string;
  /** Where to go afterwards, if the request deletes what this page shows. */
  leaveTo?: string;
}

export function ConfirmRequest({ method, path, leaveTo, ...dialog }: ConfirmRequestProps): ReactNode {
  const { send, sendAndRefresh, pending, problem } = useRequest();

  async function onConfirm(): Promise<boolean> {
    if (!leaveTo) return sendAndRefresh(method, path);
    // A full load, since the router would keep the deleted page for the Back button.
    if (!(await send(method, path)).problem) location.replace(leaveTo);
    return false;
  }
  return <Confirm {...dialog} {...{ onConfirm, pending, problem }} />;
}
