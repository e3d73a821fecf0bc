import { ShieldCheck, TriangleAlert, Wrench } from "lucide-react";
import type { ReactNode } from "react";
import { KIND_OBJECTS } from "@/components/maintenance/operation-words.ts";
import { PreviewButton } from "@/components/maintenance/preview-button.tsx";
import { isOtherChoice } from "@/server/findings/format.ts";
import type { Action, Finding, FindingKind } from "@/server/findings/model.ts";
import { withUnbrokenSizes } from "@/server/platform/format/quantities.ts";
import { indexTabHref } from "../indexes/index-tabs.ts";
import { ButtonLink } from "../ui/button.tsx";
import { CodeBlock } from "../ui/code-block.tsx";
import { Fold } from "../ui/fold.tsx";

/** Their steps do harm when taken out of order. */
const PROCEDURES: FindingKind[] = ["corrupt", "collation-changed"];

/** The statement, its lock and its undo. */
export function ActionDetails({ action }: { action: Action }): ReactNode {
  return (
    <>
      <CodeBlock language={action.language} text={action.statement} />
      <dl className="grid grid-cols-[auto_1fr] items-baseline gap-x-3 text-sm">
        <dt className="text-muted">Lock</dt>
        <dd>{action.lock}</dd>
        <dt className="text-muted">Undo</dt>
        <dd className="flex min-w-0 flex-wrap items-center gap-x-3 [&>details[open]]:basis-full">
          {action.undo}
          {action.undoStatement && (
            <Fold label="SQL to undo it">
              <CodeBlock language="sql" text={action.undoStatement} />
            </Fold>
          )}
        </dd>
      </dl>
    </>
  );
}

interface StepProps {
  action: Action;
  indexId: number | null;
  findingId: number;
  database: string;
  /** "2. ", or "Or: ". */
  label: string;
}

function Step({ action, indexId, findingId, database, label }: StepProps): ReactNode {
  return (
    <li className="flex flex-col gap-2">
      <div className="flex flex-wrap items-center justify-between gap-x-6 gap-y-2">
        <p className="min-w-0 grow basis-96 font-medium text-sm">
          {label}
          {withUnbrokenSizes(action.purpose)}{" "}
          <span className="font-normal text-muted">Database: {database}</span>
        </p>
        {action.operation && indexId !== null && (
          <PreviewButton
            indexId={indexId}
            kind={action.operation}
            finding={action.partitions && findingId}
            icon={<Wrench />}
          >
            Preview {KIND_OBJECTS[action.operation]}
          </PreviewButton>
        )}
        {action.statement.startsWith("leafwatch verify ") && indexId !== null && (
          <ButtonLink href={indexTabHref(indexId, "integrity")} icon={<ShieldCheck />}>
            Open its checks
          </ButtonLink>
        )}
      </div>
      <ActionDetails action={action} />
    </li>
  );
}

function labelOf(action: Action, actions: Action[]): string {
  const steps = actions.filter((one) => !isOtherChoice(one, actions));
  if (!steps.includes(action)) return "Or: ";
  return steps.length > 1 ? `${steps.indexOf(action) + 1}. ` : "";
}

export function FindingAdvice({
  finding: { id: findingId, kind, cautions, actions, database, indexId },
}: {
  finding: Finding;
}): ReactNode {
  if (cautions.length + actions.length === 0) return null;
  const isProcedure = PROCEDURES.includes(kind) && actions.length > 1;
  return (
    <div className="flex flex-col gap-2 border-t px-4 py-3">
      <h3 className={isProcedure && cautions.length > 0 ? "font-semibold" : "sr-only"}>
        {isProcedure && cautions.length > 0 ? "Before you start" : "What to do"}
      </h3>
      {cautions.map((caution) => (
        <p key={caution} className="flex gap-2 text-sm">
          <TriangleAlert className="mt-0.5 size-4 shrink-0 text-warning" role="img" aria-label="Caution:" />
          {caution}
        </p>
      ))}
      {isProcedure && <h3 className="mt-2 font-semibold">Take these steps in order</h3>}
      <ol
        className={
          isProcedure
            ? "flex flex-col gap-4 *:border-t *:pt-4 *:first:border-0 *:first:pt-0"
            : "flex flex-col gap-3"
        }
      >
        {actions.map((action) => (
          <Step
            key={action.statement}
            {...{ action, indexId, findingId, database }}
            label={labelOf(action, actions)}
          />
        ))}
      </ol>
    </div>
  );
}

/** Following the advice closes a finding, and only then can its undo be needed. */
export function FindingUndo({ finding: { actions, database } }: { finding: Finding }): ReactNode {
  const undoable = actions.filter(({ undoStatement }) => undoStatement !== null).toReversed();
  if (undoable.length === 0) return null;
  return (
    <div className="flex flex-col gap-3 border-t p-4">
      <h3 className="text-muted text-xs">
        If you followed the advice, run this in the database {database} to undo it
      </h3>
      {undoable.map(({ undo, undoStatement }) => (
        <div key={undoStatement} className="flex flex-col gap-2">
          <p className="font-medium">{undo}</p>
          <CodeBlock language="sql" text={undoStatement ?? ""} />
        </div>
      ))}
    </div>
  );
}
