import type { ReactNode } from "react";
import { spreadOf } from "@/components/charts/series.ts";
import { type Guides, TimeChart } from "@/components/charts/time-chart.tsx";
import { Card } from "@/components/ui/card.tsx";
import { Age } from "@/components/ui/time.tsx";
import type { Horizon, HorizonHolder } from "@/server/catalog/model/horizon.ts";
import type { HorizonPoint } from "@/server/history/model.ts";
import { formatCounted } from "@/server/platform/format/quantities.ts";

const HOLDERS: Record<HorizonHolder["kind"], string> = {
  transaction: "a transaction in process",
  "prepared-transaction": "the prepared transaction",
  slot: "the replication slot",
  "standby-feedback": "feedback from the standby",
};

function describeHolder({ holder }: Horizon): string {
  if (!holder) return "nothing";
  const detail = holder.isActive === false ? "inactive" : holder.detail;
  return `${HOLDERS[holder.kind]} ${holder.name}${detail ? ` (${detail})` : ""}`;
}

function Held({ label, horizon }: { label: string; horizon: Horizon }): ReactNode {
  return (
    <p className="wrap-anywhere px-4 pb-1 text-sm">
      <span className="text-muted">
        {label}, <Age at={horizon.at} />:
      </span>{" "}
      {horizon.holder || horizon.ageTransactions > 0
        ? `${formatCounted(horizon.ageTransactions, "transaction")} old, held by ${describeHolder(horizon)}.`
        : "nothing held it back."}
    </p>
  );
}

export function HorizonCard({ horizons, ...guides }: Guides & { horizons: HorizonPoint[] }): ReactNode {
  const shown = horizons.filter(({ at }) => Date.parse(at) >= guides.span.fromMs);
  const last = shown.at(-1);
  const wasHeld = shown.some(({ holder, ageTransactions }) => holder !== null || ageTransactions > 0);
  if (!last || !wasHeld) return null;
  const oldest = shown.reduce((a, b) => (b.ageTransactions >= a.ageTransactions ? b : a));
  const points = shown.map((horizon) => ({
    atMs: Date.parse(horizon.at),
    value: horizon.ageTransactions,
    spread: spreadOf(horizon.summary, "ageTransactions"),
    source: `Held by ${describeHolder(horizon)}`,
    startsSegment: horizon.startsSegment,
  }));
  return (
    <Card title="Xmin horizon" description="How far old transactions hold back VACUUM." term="xmin horizon">
      <Held label="Latest reading" horizon={last} />
      {oldest !== last && <Held label="At its oldest" horizon={oldest} />}
      <TimeChart
        {...guides}
        points={points}
        label="Age in transactions"
        unit="count"
        noteHeader="Holder"
        heightPx={170}
      />
    </Card>
  );
}
