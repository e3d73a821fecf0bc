import clsx from "clsx";
import type { ReactNode } from "react";
import type { TermName } from "./glossary.ts";
import { Term } from "./term.tsx";

interface CardProps {
  title: string;
  /** For links to it. */
  id?: string;
  description?: ReactNode;
  /** Explained after the description. */
  term?: TermName;
  actions?: ReactNode;
  /** How old the figures are, and where they come from. */
  footer?: ReactNode;
  className?: string;
  children?: ReactNode;
}

export const PANEL = "min-w-0 rounded-xl border bg-surface shadow-xs";

export function Card(props: CardProps): ReactNode {
  const { title, id, description, term, actions, footer, className, children } = props;
  return (
    <section id={id} aria-label={title} className={clsx(PANEL, "flex scroll-mt-4 flex-col", className)}>
      <div className="flex flex-wrap items-center justify-between gap-x-6 gap-y-3 px-4 py-3.5">
        <div className="min-w-0 grow basis-56">
          <h2 className="font-semibold">{title}</h2>
          {description && (
            <p className="text-muted text-sm">
              {description}
              {term && " "}
              {term && <Term name={term} />}
            </p>
          )}
        </div>
        {actions && <div className="flex flex-wrap items-center gap-2">{actions}</div>}
      </div>
      {children}
      {footer && <p className="mt-auto border-t px-4 py-2 text-muted text-xs leading-5">{footer}</p>}
    </section>
  );
}

export function CardBody({ children }: { children: ReactNode }): ReactNode {
  return <div className="flex flex-col gap-4 border-t p-4">{children}</div>;
}

/** In place of a card's content: why there is none, and what to do next. */
export function CardEmpty({ children }: { children: ReactNode }): ReactNode {
  return <p className="wrap-anywhere border-t px-4 py-9 text-center text-muted text-sm">{children}</p>;
}
