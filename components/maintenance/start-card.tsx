import { Play, RotateCw } from "lucide-react";
import { type ReactNode, type SyntheticEvent, useState } from "react";
import { useTimeZone } from "@/components/live/clock.tsx";
import { Button } from "@/components/ui/button.tsx";
import { Card, CardBody } from "@/components/ui/card.tsx";
import { TextField } from "@/components/ui/field.tsx";
import { ProblemNotice } from "@/components/ui/notice.tsx";
import type { OperationPreview } from "@/server/maintenance/model/operation.ts";
import { KIND_OBJECTS } from "./operation-words.ts";
import type { PreviewState } from "./use-preview.ts";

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

export function StartCard(props: StartCardProps): ReactNode {
  const { state, preview, isPartitioned } = props;
  const { options, edit, problem } = state;
  const timeZone = useTimeZone();
  // A half-typed time reads as an empty one, and starting then would run with no stop time at all.
  const [isHalfTyped, setIsHalfTyped] = useState(false);
  const checkTime = ({ currentTarget }: SyntheticEvent<HTMLInputElement>): void =>
    setIsHalfTyped(currentTarget.validity.badInput);
  const hindrance = isHalfTyped ? "Complete the stop time, or clear it." : describeHindrance(props);
  const errors = problem?.fields ?? {};

  function submit(event: SyntheticEvent): void {
    event.preventDefault();
    if (!state.running) void state.run();
  }

  return (
    <Card id="start" title="Start" description="The checks run once more when its turn comes.">
      <form onSubmit={submit} noValidate>
        <CardBody>
          <div className="grid gap-4 sm:grid-cols-2 lg:grid-cols-3">
            <TextField
              label="Stop at"
              type="datetime-local"
              hint={`Optional, in ${timeZone}. What still runs then is cancelled and cleaned up.`}
              value={options.stopAt}
              error={errors.stopAt}
              onChange={(stopAt) => edit({ stopAt })}
              onInput={checkTime}
              onKeyUp={checkTime}
              onBlur={checkTime}
            />
            {isPartitioned && preview.kind === "rebuild" && (
              <TextField
                label="Least gain of a partition, in %"
                inputMode="decimal"
                hint="Optional. Leaves out the partitions that would give back less."
                value={options.minGainPercent}
                error={errors.minGainPercent}
                onChange={(minGainPercent) => edit({ minGainPercent })}
              />
            )}
          </div>
          {!errors.stopAt && !errors.minGainPercent && <ProblemNotice problem={problem} />}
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
