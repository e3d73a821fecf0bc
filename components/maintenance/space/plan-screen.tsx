import type { ReactNode } from "react";
import { Card, CardBody, CardEmpty } from "@/components/ui/card.tsx";
import { Pager } from "@/components/ui/pager.tsx";
import { pageOf } from "@/components/ui/paging.ts";
import { Stat, Stats } from "@/components/ui/stats.tsx";
import { Age } from "@/components/ui/time.tsx";
import { Verdict } from "@/components/ui/verdict.tsx";
import { formatGapSubject, formatHeadline, formatProspects } from "@/server/maintenance/space/format.ts";
import { MOST_QUEUED, type SpacePlan } from "@/server/maintenance/space/model.ts";
import { formatBytes, formatCount, withUnbrokenSizes } from "@/server/platform/format/quantities.ts";
import { PlanActions } from "./plan-actions.tsx";
import { LeftOutTable, StepsTable } from "./plan-tables.tsx";
import { type PlanView, planQueryOf, planView } from "./plan-view.ts";

const PAGE_STEPS = 10;
const MOST_LEFT_OUT = 50;

interface PlanScreenProps {
  serverId: number;
  plan: SpacePlan;
  view: PlanView;
}

function Steps({ serverId, plan, view, listedAt }: PlanScreenProps & { listedAt: string }): ReactNode {
  const { steps, reclaimableBytes, marginBytes, peakExtraDiskBytes, peakWithSortBytes, walBytes } = plan;
  const page = pageOf(steps, view.page, PAGE_STEPS);
  const query = planQueryOf(view);
  const rebuilds = steps
    .flatMap(({ canBeQueued, indexId, name, reclaimableBytes }) =>
      canBeQueued && indexId !== null ? { indexId, name, reclaimableBytes } : [],
    )
    .slice(0, MOST_QUEUED);
  return (
    <>
      <PlanActions key={JSON.stringify(query)} {...{ serverId, query, rebuilds }} stepCount={steps.length} />
      <Stats
        footer={
          <>
            From the newest measurement of each index and table. The databases were listed{" "}
            <Age at={listedAt} />.
          </>
        }
      >
        <Stat
          label="Reclaimable"
          value={formatBytes(reclaimableBytes)}
          margin={marginBytes > 0 ? `± ${formatBytes(marginBytes)}` : null}
        />
        <Stat
          label="Peak extra disk"
          value={formatBytes(peakExtraDiskBytes)}
          note={
            peakWithSortBytes > peakExtraDiskBytes
              ? `Over today's use. With sort files, up to ${formatBytes(peakWithSortBytes)}.`
              : "Over today's use, sort files included."
          }
        />
        <Stat
          label="WAL written"
          value={formatBytes(walBytes)}
          note="Checkpoints recycle it, unless a slot or the archiver falls behind."
        />
      </Stats>
      <Card title="Steps" description="Take them in this order. Small steps make room for large ones.">
        <StepsTable steps={page.items} offset={page.offset} />
        <Pager
          page={page}
          hrefFor={(to) => planView.href(`/servers/${serverId}/plan`, { ...view, page: to })}
        />
      </Card>
    </>
  );
}

export function PlanScreen(props: PlanScreenProps): ReactNode {
  const { plan } = props;
  const { steps, leftOut, notMeasured, listedAt } = plan;
  if (listedAt === null)
    return (
      <Card title="Steps">
        <CardEmpty>
          Nothing has been measured on this server. The plan appears after its first snapshot.
        </CardEmpty>
      </Card>
    );
  return (
    <>
      <Verdict headline={withUnbrokenSizes(formatHeadline(plan))}>
        {withUnbrokenSizes(formatProspects(plan, "Tick the box above").join(" "))}
      </Verdict>
      {steps.length > 0 && <Steps {...props} listedAt={listedAt} />}
      {leftOut.length > 0 && (
        <Card
          title="Left out"
          footer={
            leftOut.length > MOST_LEFT_OUT &&
            `The largest ${MOST_LEFT_OUT} of ${formatCount(leftOut.length)}.`
          }
        >
          <LeftOutTable steps={leftOut.slice(0, MOST_LEFT_OUT)} />
        </Card>
      )}
      {notMeasured.length > 0 && (
        <Card title="Not measured">
          <CardBody>
            <ul className="wrap-anywhere flex flex-col gap-1.5 text-sm">
              {notMeasured.map((gap) => (
                <li key={`${gap.subject} ${gap.reason}`}>
                  {formatGapSubject(gap)}: <span className="text-muted">{gap.reason}</span>
                </li>
              ))}
            </ul>
          </CardBody>
        </Card>
      )}
    </>
  );
}
