"use client";

import clsx from "clsx";
import type { FormEvent, ReactNode, Ref } from "react";
import { useHydrated } from "../live/clock.tsx";

interface FormProps {
  pending: boolean;
  onSubmit: () => Promise<unknown>;
  disabled?: boolean;
  className?: string;
  ref?: Ref<HTMLFormElement>;
  children: ReactNode;
}

/** Takes no input until its script runs: the browser's own submit would put a password in the address. */
export function Form({ pending, onSubmit, disabled, className, ref, children }: FormProps): ReactNode {
  function submit(event: FormEvent): void {
    event.preventDefault();
    if (!pending) void onSubmit();
  }
  return (
    // Without autoComplete="off", Back makes the browser put old values into the controls.
    <form ref={ref} onSubmit={submit} noValidate autoComplete="off">
      <fieldset disabled={!useHydrated() || disabled} className={clsx("min-w-0", className)}>
        {children}
      </fieldset>
    </form>
  );
}
