import clsx from "clsx";
import { Fragment, type ReactNode } from "react";
import { TextLink } from "@/components/ui/link.tsx";
import { FINDING_KIND_LABELS } from "@/server/findings/format.ts";
import { type Finding, type FindingKind, isSetAside } from "@/server/findings/model.ts";
import { formatSpan } from "@/server/platform/format/times.ts";
import { Needs } from "../accounts/access.tsx";
import { PANEL } from "../ui/card.tsx";
import { Fold } from "../ui/fold.tsx";
import type { TermName } from "../ui/glossary.ts";
import { Term } from "../ui/term.tsx";
import { Age } from "../ui/time.tsx";
import { advisorHref } from "../workload/workload-view.ts";
import { FindingAdvice, FindingUndo } from "./finding-advice.tsx";
import { SeverityStatus } from "./finding-badges.tsx";
import { StateNote, Summary, Suspected } from "./finding-parts.tsx";
import { FindingTriage } from "./finding-triage.tsx";
import { subjectHref } from "./finding-view.ts";

const KIND_TERMS: Partial<Record<FindingKind, TermName>> = {
  bloat: "bloat",
  "table-bloat": "table bloat",
  "dead-edge": "dead leaf pages",
  fragmented: "fragmentation",
  "gin-pending": "pending list",
  "blocks-hot": "HOT updates",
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

type Fact = Finding["evidence"][number];

/** The labels under which a finding gives two indexes to compare. Those of 0.1.0 are stored with their findings. */
const DEFINITION_LABELS = ["This index", "Index to keep", "Other index", "The one to keep", "The other"];

function isDefinition({ label }: Fact): boolean {
  return DEFINITION_LABELS.includes(label);
}

function Definitions({ facts }: { facts: Fact[] }): ReactNode {
  if (facts.length === 0) return null;
  return (
    <dl className="mt-2 grid items-baseline gap-x-3 gap-y-1 text-xs sm:grid-cols-[max-content_1fr]">
      {facts.map(({ label, value }) => (
        <Fragment key={label}>
          <dt className="text-muted">{label}</dt>
          <dd className="min-w-0">
            <code>{value}</code>
          </dd>
        </Fragment>
      ))}
    </dl>
  );
}

function Evidence({ facts }: { facts: Fact[] }): ReactNode {
  return (
    <dl className="flex flex-wrap gap-x-8 gap-y-3 text-ink text-sm">
      {facts.map(({ label, value }) => (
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

/**
 * A whole finding, with its figures folded away except on its own page. A closed one shows only its undo,
 * since following its advice now could do harm.
 */
export function FindingCard({ finding, nowMs, showsIndex, isOwnPage }: FindingCardProps): ReactNode {
  const { id, kind, state, name, openedAt, note, isDismissed, snoozedUntil, evidence } = finding;
  const label = FINDING_KIND_LABELS[kind];
  const term = KIND_TERMS[kind];
  const isClosed = state === "closed";
  const figures = <Evidence facts={evidence.filter((fact) => !isDefinition(fact))} />;
  return (
    <article aria-label={`${label}: ${name}`} className={clsx(PANEL, "wrap-anywhere")}>
      <div className="px-4 pt-2 pb-3">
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
                  `Until it is restored, no alert is sent if the problem returns${kind === "bloat" && finding.indexId !== null ? ", and rebuild policies skip the index" : ""}. `}
                This is the finding as it was when it closed.
              </span>
            )}
          </p>
        )}
        <p className="text-pretty font-medium">
          <Summary finding={finding} />
        </p>
        <p className="mt-0.5 text-pretty text-muted text-sm">{finding.cause}</p>
        <Definitions facts={evidence.filter(isDefinition)} />
        {isOwnPage && <div className="mt-3">{figures}</div>}
      </div>
      {isClosed ? <FindingUndo finding={finding} /> : <FindingAdvice finding={finding} />}
      <div className="flex flex-wrap items-start gap-x-6 border-t px-4 py-1.5 text-muted text-xs leading-6">
        {!isOwnPage && (
          <div className="has-open:basis-full has-open:pb-2">
            <Fold label="Evidence">{figures}</Fold>
          </div>
        )}
        <p className="grow">
          {!isClosed &&
            `${state === "waiting" ? "Found" : "Opened"} ${formatSpan(Math.max(0, nowMs - Date.parse(openedAt)))} ago. `}
          Evidence from <Age at={finding.observedAt} />.
          {!isClosed &&
            kind !== "missing-index" &&
            finding.actions.length > 0 &&
            !finding.actions.some(({ operation }) => operation && finding.indexId !== null) &&
            " Leafwatch does not run these statements."}
        </p>
        {kind === "missing-index" && !isClosed && (
          <TextLink href={advisorHref(finding.serverId)}>
            See the statements, or build it, in the Advisor
          </TextLink>
        )}
        {!isOwnPage && <TextLink href={`/findings/${id}`}>History of this finding</TextLink>}
      </div>
    </article>
  );
}
