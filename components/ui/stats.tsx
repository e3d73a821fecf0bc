import clsx from "clsx";
import { TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";
import { UNKNOWN } from "@/server/platform/format/quantities.ts";
import { PANEL } from "./card.tsx";
import type { TermName } from "./glossary.ts";
import { Term } from "./term.tsx";

interface StatsProps {
  /** Why the figures may mislead. */
  caveat?: string | null;
  footer: ReactNode;
  action?: ReactNode;
  children: ReactNode;
}

/** A row of headline figures. The footer says how old they are and where they come from. */
export function Stats({ caveat, footer, action, children }: StatsProps): ReactNode {
  return (
    <section aria-label="Key figures" className={clsx(PANEL, "overflow-hidden")}>
      <dl className="-mt-px -ml-px flex flex-wrap *:grow *:basis-1/2 *:border-t *:border-l *:p-4 md:*:basis-0">
        {children}
      </dl>
      {caveat && (
        <p className="wrap-anywhere flex gap-2 border-t bg-warning-soft px-4 py-2.5 text-sm">
          <TriangleAlert className="mt-0.5 size-4 shrink-0 text-warning" aria-hidden />
          {caveat}
        </p>
      )}
      <div className="flex flex-wrap items-center gap-x-6 gap-y-2 border-t px-4 py-2 text-muted text-xs leading-5">
        <p>{footer}</p>
        {action}
      </div>
    </section>
  );
}

interface StatProps {
  label: string;
  value: ReactNode;
  /** Such as "± 0.8". */
  margin?: string | null;
  term?: TermName;
  note?: ReactNode;
  /** For a long note. */
  isWide?: boolean;
}

export function Stat({ label, value, margin, term, note, isWide }: StatProps): ReactNode {
  return (
    <div className={clsx("min-w-0 xl:min-w-min", isWide && "md:grow-2!")}>
      <dt className="flex items-center text-muted text-sm xl:whitespace-nowrap">
        {label}
        {term && <Term name={term} />}
      </dt>
      <dd
        className={clsx(
          "mt-1 flex flex-wrap items-baseline gap-x-1.5 text-2xl tracking-tight",
          value === UNKNOWN ? "text-muted" : "font-semibold",
        )}
      >
        {value}
        {margin && (
          <>
            {" "}
            <span className="whitespace-nowrap font-normal text-muted text-sm tracking-normal">{margin}</span>
          </>
        )}
      </dd>
      {note && <dd className="mt-0.5 text-muted text-xs">{note}</dd>}
    </div>
  );
}
