import clsx from "clsx";
import type { ReactNode } from "react";
import { TextLink } from "@/components/ui/link.tsx";
import { FINDING_KIND_LABELS } from "@/server/findings/format.ts";
import { type Finding, type FindingKind, isSetAside } from "@/server/findings/model.ts";
import { formatSpan } from "@/server/platform/format/times.ts";
import { Needs } from "../accounts/access.tsx";
import { PANEL } from "../ui/card.tsx";
import type { TermName } from "../ui/glossary.ts";
import { Term } from "../ui/term.tsx";
import { Age } from "../ui/time.tsx";
import { FindingAdvice, FindingUndo } from "./finding-advice.tsx";
import { SeverityStatus } from "./finding-badges.tsx";
import { StateNote, Summary, Suspected } from "./finding-parts.tsx";
import { FindingTriage } from "./finding-triage.tsx";
import { subjectHref } from "./finding-view.ts";

const KIND_TERMS: Partial<Record<FindingKind, TermName>> = {
  bloat: "bloat",
  "dead-edge": "dead leaf pages",
  fragmented: "fragmentation",
  "gin-pending": "pending list",
};

const EVIDENCE_TERMS: Record<string, TermName> = { "Leaf density": "density", Source: "source" };

interface FindingCardProps {
  finding: Finding;
  nowMs: number;
  /** Names the index, for a page that is not that index's own. */
  showsIndex?: boolean;
  /** On the finding's own page, which needs no link to itself. */
  isOwnPage?: boolean;
}

function Evidence({ evidence }: Pick<Finding, "evidence">): ReactNode {
  return (
    <dl className="mt-3 flex flex-wrap gap-x-8 gap-y-3 text-sm">
      {evidence.map(({ label, value }) => (
        <div key={label} className="min-w-0">
          <dt className="flex h-4 items-center text-muted text-xs">
            {label}
            {EVIDENCE_TERMS[label] && <Term name={EVIDENCE_TERMS[label]} />}
          </dt>
          <dd className="mt-0.5 tabular-nums">{value}</dd>
        </div>
      ))}
    </dl>
  );
}

/** A whole finding. A closed one shows only its undo, since following its advice now could do harm. */
export function FindingCard({ finding, nowMs, showsIndex, isOwnPage }: FindingCardProps): ReactNode {
  const { id, kind, state, name, openedAt, note, isDismissed, snoozedUntil } = finding;
  const label = FINDING_KIND_LABELS[kind];
  const term = KIND_TERMS[kind];
  const isClosed = state === "closed";
  return (
    <article aria-label={`${label}: ${name}`} className={clsx(PANEL, "wrap-anywhere")}>
      <div className="px-4 pt-2.5 pb-4">
        <div className="flex min-h-8 flex-wrap items-center gap-x-3">
          <h2 className="font-semibold">
            {label}
            {showsIndex && (
              <>
                {": "}
                <TextLink href={subjectHref(finding)}>{name}</TextLink>
              </>
            )}
          </h2>
          {term && (
            <span className="-mx-2.5 flex">
              <Term name={term} />
            </span>
          )}
          {!isClosed && <SeverityStatus severity={finding.severity} />}
          <Suspected finding={finding} />
          <div className="ml-auto">
            <Needs role="operator">
              <FindingTriage finding={{ id, state, name, note, snoozedUntil, isDismissed }} />
            </Needs>
          </div>
        </div>
        {state !== "open" && (
          <p className="my-2 rounded-lg border bg-subtle px-3 py-2 text-sm">
            <StateNote finding={finding} />{" "}
            {isClosed && (
              <span className={clsx(isSetAside(finding) && "block")}>
                {isSetAside(finding) &&
                  `Until it is restored, a relapse sends no alert${kind === "bloat" && finding.indexId !== null ? " and a policy skips the index" : ""}. `}
                This is what it last said.
              </span>
            )}
          </p>
        )}
        <p className="max-w-4xl text-pretty font-medium">
          <Summary finding={finding} />
        </p>
        <p className="mt-0.5 max-w-4xl text-pretty text-muted">{finding.cause}</p>
        <Evidence evidence={finding.evidence} />
      </div>
      {isClosed ? <FindingUndo finding={finding} /> : <FindingAdvice finding={finding} />}
      <div className="flex flex-wrap items-center justify-between gap-x-6 border-t px-4 py-1.5 text-muted text-xs leading-6">
        <p>
          {!isClosed && `Raised ${formatSpan(Math.max(0, nowMs - Date.parse(openedAt)))} ago. `}
          Evidence taken <Age at={finding.observedAt} />.
          {!isClosed &&
            finding.actions.length > 0 &&
            !finding.actions.some(({ operation }) => operation && finding.indexId !== null) &&
            " Leafwatch runs none of these statements."}
        </p>
        {!isOwnPage && <TextLink href={`/findings/${id}`}>History of this finding</TextLink>}
      </div>
    </article>
  );
}
