"use client";

import type { FormEvent, ReactNode } from "react";
import { useHydrated } from "../live/clock.tsx";

interface FormProps {
  pending: boolean;
  onSubmit: () => Promise<void>;
  children: ReactNode;
}

/** Takes no input until its script runs: the browser's own submit would put a password in the address. */
export function Form({ pending, onSubmit, children }: FormProps): ReactNode {
  function submit(event: FormEvent): void {
    event.preventDefault();
    if (!pending) void onSubmit();
  }
  return (
    <form onSubmit={submit} noValidate>
      <fieldset disabled={!useHydrated()} className="min-w-0">
        {children}
      </fieldset>
    </form>
  );
}
