import clsx from "clsx";
import type { ReactNode } from "react";

export type Tone = "good" | "neutral" | "active" | "warning" | "danger";

const LOOKS: Record<Tone, { text: string; dot: string }> = {
  good: { text: "", dot: "bg-good" },
  neutral: { text: "text-muted", dot: "border border-baseline" },
  active: { text: "", dot: "bg-accent motion-safe:animate-pulse" },
  warning: { text: "font-medium text-warning", dot: "bg-warning" },
  danger: { text: "font-medium text-danger", dot: "bg-danger" },
};

/** A state: always a word, with colour only to back it. */
export function Status({ tone, children }: { tone: Tone; children: ReactNode }): ReactNode {
  return (
    <span
      className={clsx(
        "inline-flex items-center gap-1.5 whitespace-nowrap align-top text-sm",
        LOOKS[tone].text,
      )}
    >
      <span className={clsx("size-2 shrink-0 rounded-full", LOOKS[tone].dot)} aria-hidden />
      {children}
    </span>
  );
}

export function Tag({ warning, children }: { warning?: boolean; children: ReactNode }): ReactNode {
  const look = warning ? "border-warning/30 bg-warning-soft text-warning" : "bg-subtle text-muted";
  return (
    <span className={clsx("shrink-0 whitespace-nowrap rounded border px-1.5 text-xs", look)}>{children}</span>
  );
}
