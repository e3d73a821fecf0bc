"use client";

import clsx from "clsx";
import { Play, RotateCw, ScanSearch } from "lucide-react";
import { type ReactNode, type SyntheticEvent, useState } from "react";
import { flatFields } from "@/components/forms/use-draft.ts";
import { useTimeZone } from "@/components/live/clock.tsx";
import { FLEET_CRUMB, PageHeader } from "@/components/shell/page-header.tsx";
import { Button } from "@/components/ui/button.tsx";
import { Card, CardBody, PANEL } from "@/components/ui/card.tsx";
import { TextField } from "@/components/ui/field.tsx";
import { TextLink } from "@/components/ui/link.tsx";
import { ProblemNotice } from "@/components/ui/notice.tsx";
import { Age } from "@/components/ui/time.tsx";
import { Verdict } from "@/components/ui/verdict.tsx";
import { formatTable } from "@/server/indexes/format.ts";
import type { WatchedIndex } from "@/server/indexes/model.ts";
import { OPERATION_KIND_LABELS, wantsTrial } from "@/server/maintenance/format.ts";
import type { OperationPreview } from "@/server/maintenance/model/operation.ts";
import { formatCount, withUnbrokenSizes } from "@/server/platform/format/quantities.ts";
import type { StoredSuggestion } from "@/server/workload/model.ts";
import { indexTabHref } from "../indexes/index-tabs.ts";
import { advisorHref } from "../workload/workload-view.ts";
import { describeIndex } from "../workload/workload-words.ts";
import { type IndexTarget, maintenanceHref, type PreviewTarget } from "./operation-view.ts";
import { describePreview, KIND_OBJECTS } from "./operation-words.ts";
import { PreviewFigures, StatementsCard } from "./preview-figures.tsx";
import { SafetyChecks } from "./safety-checks.tsx";
import { StepTable } from "./step-table.tsx";
import { TrialOffer } from "./trial-build.tsx";
import { type PreviewState, usePreview } from "./use-preview.ts";

function NoPreview({
  state: { running, run, problem },
  server,
  subject,
}: {
  state: PreviewState;
  server: string;
  subject: string;
}): ReactNode {
  return (
    <>
      <ProblemNotice problem={problem} />
      <div className={clsx(PANEL, "flex flex-col items-center gap-4 px-4 py-12 text-center")}>
        <p role="status" className="wrap-anywhere max-w-lg text-muted">
          {running
            ? `Measuring the ${subject} and running the checks on ${server}…`
            : `A preview measures the ${subject} and runs the checks on ${server}. It changes nothing.`}
        </p>
        <Button variant="primary" icon={<ScanSearch />} busy={running} onClick={run}>
          Run the preview
        </Button>
      </div>
    </>
  );
}

function PreviewVerdict({ preview }: { preview: OperationPreview }): ReactNode {
  const worst =
    preview.checks.find(({ status }) => status === "failed") ??
    preview.checks.find(({ status }) => status === "warning");
  return (
    <Verdict headline={withUnbrokenSizes(describePreview(preview))}>
      {worst ? (
        <>
          {worst.summary}{" "}
          <a className="link" href="#checks">
            See the checks
          </a>
        </>
      ) : (
        "Every check passed. Nothing has been changed yet."
      )}
    </Verdict>
  );
}

interface PreviewProps {
  target: PreviewTarget;
  /** Absent for the whole index. */
  partitions?: string[];
  primary: { serverId: number; name: string };
}

interface PreviewScreenProps extends PreviewProps {
  index: WatchedIndex;
  target: IndexTarget;
}

export function PreviewScreen({ index, target, partitions, primary }: PreviewScreenProps): ReactNode {
  const scope = partitions ? `, for ${formatCount(partitions.length)} of its partitions` : "";
  return (
    <>
      <PageHeader
        trail={[
          FLEET_CRUMB,
          { href: `/servers/${index.serverId}`, label: index.serverName },
          { href: `/indexes/${index.id}`, label: index.name },
        ]}
        title={`${OPERATION_KIND_LABELS[target.kind]} preview`}
        subtitle={`${index.name}, on ${formatTable(index)} in ${index.database}${scope}`}
      />
      <Preview {...{ target, partitions, primary }} isPartitioned={index.partitionCount !== null} />
    </>
  );
}

interface BuildPreviewScreenProps extends Pick<PreviewProps, "primary"> {
  suggestion: StoredSuggestion;
  server: { id: number; name: string };
}

function ClosedSuggestion({ state, indexId, serverId }: StoredSuggestion): ReactNode {
  const isBuilt = state === "followed";
  return (
    <Verdict headline={isBuilt ? "This index has been built." : "The advisor no longer suggests this index."}>
      {isBuilt && indexId !== null ? (
        <TextLink href={indexTabHref(indexId, "statements")}>See its effect</TextLink>
      ) : (
        <TextLink href={advisorHref(serverId)}>See the current advice</TextLink>
      )}
    </Verdict>
  );
}

export function BuildPreviewScreen({ suggestion, server, primary }: BuildPreviewScreenProps): ReactNode {
  const { id, tableId, table, database, state } = suggestion;
  return (
    <>
      <PageHeader
        trail={[
          FLEET_CRUMB,
          { href: `/servers/${server.id}`, label: server.name },
          { href: `/tables/${tableId}`, label: table },
        ]}
        title="Build preview"
        subtitle={`A new index on ${describeIndex(suggestion)} in ${database}`}
      />
      {state === "open" ? (
        <Preview target={{ suggestionId: id, kind: "build" }} primary={primary} isPartitioned={false} />
      ) : (
        <ClosedSuggestion {...suggestion} />
      )}
    </>
  );
}

function Preview({
  target,
  partitions,
  primary,
  isPartitioned,
}: PreviewProps & { isPartitioned: boolean }): ReactNode {
  const state = usePreview(target, partitions);
  const { preview } = state;
  return preview ? (
    <>
      <PreviewVerdict preview={preview} />
      <PreviewFigures preview={preview} />
      {target.kind !== "build" && wantsTrial(preview) && <TrialOffer indexId={target.indexId} />}
      <StatementsCard preview={preview} />
      <StepTable preview={preview} />
      <SafetyChecks
        checks={preview.checks}
        description={
          <span className="wrap-anywhere">
            Run on {primary.name} <Age at={preview.previewedAt} />.
          </span>
        }
        settingsHref={maintenanceHref(primary.serverId, target)}
      />
      <StartCard {...{ state, preview, isPartitioned }} />
    </>
  ) : (
    <NoPreview state={state} server={primary.name} subject={target.kind === "build" ? "table" : "index"} />
  );
}

interface StartCardProps {
  state: PreviewState;
  preview: OperationPreview;
  isPartitioned: boolean;
}

function describeHindrance({ state, preview }: StartCardProps): string | null {
  if (state.running) return "Measuring and checking again…";
  if (state.isOutdated) return "Preview again before you start.";
  return preview.canStart ? null : "It can start once no check fails.";
}

function StartCard(props: StartCardProps): ReactNode {
  const { state, preview, isPartitioned } = props;
  const { options, edit, problem } = state;
  const timeZone = useTimeZone();
  // A half-typed time reads as an empty one, and starting then would run with no stop time at all.
  const [isHalfTyped, setIsHalfTyped] = useState(false);
  const checkTime = ({ currentTarget }: SyntheticEvent<HTMLInputElement>): void =>
    setIsHalfTyped(currentTarget.validity.badInput);
  const hindrance = isHalfTyped ? "Complete the stop time, or clear it." : describeHindrance(props);
  const { field, unplaced } = flatFields({ draft: options, problem, edit });

  function submit(event: SyntheticEvent): void {
    event.preventDefault();
    if (!state.running) void state.run();
  }

  return (
    <Card id="start" title="Start" description="The checks run again just before the operation starts.">
      <form onSubmit={submit} noValidate>
        <CardBody>
          <div className="grid gap-4 sm:grid-cols-2 lg:grid-cols-3">
            <TextField
              label="Stop at"
              type="datetime-local"
              hint={`Optional, in ${timeZone}. If it is still running then, it is cancelled and cleaned up.`}
              {...field("stopAt")}
              onInput={checkTime}
              onKeyUp={checkTime}
              onBlur={checkTime}
            />
            {isPartitioned && preview.kind === "rebuild" && (
              <TextField
                label="Minimum bloat of a partition, in %"
                inputMode="decimal"
                hint="Optional. Partitions with less bloat are skipped."
                {...field("minGainPercent")}
              />
            )}
          </div>
          <ProblemNotice problem={unplaced} />
          <div className="flex flex-wrap items-center gap-2">
            <Button
              variant="primary"
              icon={<Play />}
              disabled={hindrance !== null}
              busy={state.starting}
              onClick={state.start}
            >
              Start {KIND_OBJECTS[preview.kind]}
            </Button>
            <Button type="submit" icon={<RotateCw />} busy={state.running}>
              Preview again
            </Button>
            <p role="status" className="text-muted text-sm">
              {hindrance}
            </p>
          </div>
        </CardBody>
      </form>
    </Card>
  );
}
