import { ChevronRight } from "lucide-react";
import type { ReactNode } from "react";

/** Folds away part of a text. */
export function Fold({ label, children }: { label: string; children: ReactNode }): ReactNode {
  return (
    <details className="group/fold">
      <summary className="flex min-h-6 w-fit items-center gap-1 rounded text-muted text-xs hover:text-ink">
        <ChevronRight className="size-3.5 shrink-0 group-open/fold:rotate-90" aria-hidden />
        {label}
      </summary>
      <div className="mt-1 flex flex-col gap-1.5">{children}</div>
    </details>
  );
}

interface FoldedSectionProps {
  title: ReactNode;
  note?: ReactNode;
  isOpen?: boolean;
  children: ReactNode;
}

/** Cards behind one line, for what most visits do not need. */
export function FoldedSection({ title, note, isOpen, children }: FoldedSectionProps): ReactNode {
  return (
    <details open={isOpen} className="group/section min-w-0">
      <summary className="flex items-start gap-1.5 rounded-xl border bg-surface px-3.5 py-3 shadow-xs hover:bg-subtle">
        <ChevronRight
          className="mt-1 size-3.5 shrink-0 text-muted group-open/section:rotate-90"
          aria-hidden
        />
        <span className="wrap-anywhere flex min-w-0 flex-wrap items-baseline gap-x-3">
          <span className="font-semibold">{title}</span>
          {note && <span className="text-muted text-sm">{note}</span>}
        </span>
      </summary>
      <div className="mt-2 flex flex-col gap-4">{children}</div>
    </details>
  );
}
