import type { ReactNode } from "react";
import { AuditTable } from "@/components/audit/audit-table.tsx";
import { ExportMenu } from "@/components/exports/export-menu.tsx";
import { LiveRefresh } from "@/components/live/live-refresh.tsx";
import { PageHeader } from "@/components/shell/page-header.tsx";
import { Card, CardBody } from "@/components/ui/card.tsx";
import { CodeBlock } from "@/components/ui/code-block.tsx";
import { FoldedSection } from "@/components/ui/fold.tsx";
import { TextLink } from "@/components/ui/link.tsx";
import { Notice } from "@/components/ui/notice.tsx";
import { Pager } from "@/components/ui/pager.tsx";
import { Instant } from "@/components/ui/time.tsx";
import { Verdict } from "@/components/ui/verdict.tsx";
import type { AuditEntry } from "@/server/audit/model.ts";
import { OPERATION_KIND_LABELS } from "@/server/maintenance/format.ts";
import {
  type CleanUp,
  isUnderWay,
  type Operation,
  type OperationPreview,
} from "@/server/maintenance/model/operation.ts";
import { withUnbrokenSizes } from "@/server/platform/format/quantities.ts";
import type { Page } from "@/server/platform/model/paging.ts";
import { indexTabHref } from "../indexes/index-tabs.ts";
import { ButtonLink } from "../ui/button.tsx";
import { BeforeAfter } from "./before-after.tsx";
import { OperationStatusLabel } from "./operation-table.tsx";
import {
  maintenanceHref,
  operationHref,
  operationsHref,
  operationsIntervalMs,
  type PreviewTarget,
  type StepView,
  subjectHref,
} from "./operation-view.ts";
import { describeOperation, describeReclaimed } from "./operation-words.ts";
import { OutcomeFigures } from "./outcome-figures.tsx";
import { PreviewButton } from "./preview-button.tsx";
import { PreviewFigures, StatementsCard } from "./preview-figures.tsx";
import { ProgressCard } from "./progress-card.tsx";
import { SafetyChecks } from "./safety-checks.tsx";
import { StepTable } from "./step-table.tsx";
import { TrialFigures } from "./trial-build.tsx";

const WORDS: Record<CleanUp["status"], { title: string; statement: string }> = {
  pending: { title: "Clean-up pending", statement: "Leafwatch keeps trying this:" },
  unsure: {
    title: "A leftover index needs your decision",
    statement: "Leafwatch will not run this by itself:",
  },
  done: { title: "Cleaned up", statement: "Leafwatch ran this:" },
};

function CleanUpCard({ cleanUp: { status, summary, statement } }: { cleanUp: CleanUp }): ReactNode {
  const words = WORDS[status];
  return (
    <Card title="Clean-up">
      <CardBody>
        <Notice tone={status === "done" ? "neutral" : "warning"} title={words.title}>
          {summary}
        </Notice>
        {statement && (
          <div className="flex flex-col gap-1.5">
            <p className="text-muted text-sm">{words.statement}</p>
            <CodeBlock language="sql" text={statement} />
          </div>
        )}
      </CardBody>
    </Card>
  );
}

function previewTargetOf({ id, indexId, suggestionId = 0, kind, partitions }: Operation): PreviewTarget {
  if (kind === "build") return { suggestionId, kind };
  return { indexId: indexId ?? 0, kind, operation: partitions && id };
}

function OperationHeader({ operation }: { operation: Operation }): ReactNode {
  const { id, kind, name, indexId, serverId, serverName, status, trigger, actor } = operation;
  return (
    <PageHeader
      trail={[
        { href: "/operations", label: "Rebuilds" },
        { href: operationsHref({ server: serverId }), label: serverName },
      ]}
      title={`${OPERATION_KIND_LABELS[kind]} of ${name}`}
      badges={<OperationStatusLabel operation={operation} />}
      subtitle={
        <>
          #{id} ·{" "}
          <TextLink href={subjectHref(operation)}>
            {operation.schema}.{name}
          </TextLink>{" "}
          in {operation.database} on <TextLink href={`/servers/${serverId}`}>{serverName}</TextLink> ·
          requested by {trigger === "policy" ? "the policy" : actor} at <Instant at={operation.queuedAt} />
        </>
      }
      actions={
        status === "succeeded" ? (
          indexId === null ? null : kind === "build" ? (
            <ButtonLink href={indexTabHref(indexId, "statements")}>See its effect</ButtonLink>
          ) : operation.preview?.isRepair ? (
            <ButtonLink href={indexTabHref(indexId, "integrity")}>See the new check</ButtonLink>
          ) : (
            kind === "trial-build" && (
              <PreviewButton indexId={indexId} kind="rebuild">
                Rebuild…
              </PreviewButton>
            )
          )
        ) : (
          !isUnderWay(operation) && (
            <PreviewButton {...previewTargetOf(operation)}>Preview it again</PreviewButton>
          )
        )
      }
    />
  );
}

function OperationVerdict({ operation }: { operation: Operation }): ReactNode {
  const { status, guard, serverId } = operation;
  const headline = describeOperation(operation);
  const reason = operation.reason?.replace(headline, "").trim();
  const reclaimed = status === "succeeded" ? null : describeReclaimed(operation);
  const hasLimit = guard !== null && ["lag", "blocking", "xmin", "waiting", "time"].includes(guard);
  return (
    <Verdict headline={withUnbrokenSizes(headline)}>
      {(reason || reclaimed) && (
        <>
          {reason} {reclaimed && `The steps that finished ${reclaimed}.`}{" "}
          {hasLimit && <TextLink href={`${maintenanceHref(serverId)}#limits`}>See the limits</TextLink>}
        </>
      )}
    </Verdict>
  );
}

/** Folded away, unless nothing was run and the page has nothing else to show. */
function TakenPreview({
  operation,
  preview,
}: {
  operation: Operation;
  preview: OperationPreview;
}): ReactNode {
  const { serverId, status } = operation;
  const cards = (
    <>
      <PreviewFigures preview={preview} />
      <SafetyChecks
        checks={preview.checks}
        description="The results from just before the operation started."
        settingsHref={maintenanceHref(serverId, previewTargetOf(operation))}
      />
      <StatementsCard preview={preview} />
    </>
  );
  if (status === "refused" || status === "reported") return cards;
  return (
    <FoldedSection title="Its preview" note="What was expected, the checks and the statement">
      {cards}
    </FoldedSection>
  );
}

interface OperationScreenProps {
  operation: Operation;
  audit: Page<AuditEntry>;
  view: StepView;
  nowMs: number;
}

export function OperationScreen({ operation, audit, view, nowMs }: OperationScreenProps): ReactNode {
  const { id, preview, cleanUp } = operation;
  return (
    <>
      <OperationHeader operation={operation} />
      <OperationVerdict operation={operation} />
      {isUnderWay(operation) && <ProgressCard {...{ operation, nowMs }} />}
      {cleanUp && <CleanUpCard cleanUp={cleanUp} />}
      {preview && (
        <>
          <OutcomeFigures {...{ operation, preview }} />
          <TrialFigures {...{ operation, preview }} />
          <BeforeAfter preview={preview} chosenStep={view.step} />
          <StepTable
            preview={preview}
            actions={<ExportMenu label="Every step" path={`/operations/${id}/steps`} />}
            hrefFor={(step) => `${operationHref(id, { ...view, step })}#comparison`}
          />
          <TakenPreview {...{ operation, preview }} />
        </>
      )}
      {audit.total > 0 && (
        <Card
          title="Audit log"
          actions={<ExportMenu label="Every entry" path="/audit" query={{ operationId: id }} />}
        >
          <AuditTable entries={audit.items} />
          <Pager page={audit} hrefFor={(page) => operationHref(id, { ...view, page })} />
        </Card>
      )}
      <LiveRefresh intervalMs={operationsIntervalMs([operation])} />
    </>
  );
}
