import type { ReactNode } from "react";
import { Provenance } from "@/components/indexes/provenance.tsx";
import { Card, CardBody } from "@/components/ui/card.tsx";
import { Facts } from "@/components/ui/facts.tsx";
import { Swatch } from "@/components/ui/legend.tsx";
import { ShareBar } from "@/components/ui/share-bar.tsx";
import { Term } from "@/components/ui/term.tsx";
import type { Measurement } from "@/server/catalog/model/figures.ts";
import {
  formatCount,
  formatCounted,
  formatMarginPoints,
  formatPercent,
} from "@/server/platform/format/quantities.ts";

function Chain({ latest }: { latest: Measurement }): ReactNode {
  const { sequentialPercent, forwardJumpPercent, fragmentationMarginPoints } = latest;
  if (sequentialPercent === null || forwardJumpPercent === null)
    return <p className="text-muted text-sm">The scan met no link between leaf pages.</p>;
  const backPercent = Math.max(0, 100 - sequentialPercent - forwardJumpPercent);
  const shares = [
    {
      label: "Sequential",
      amount: sequentialPercent,
      look: "bg-accent",
      note: "The right sibling is 1 to 4 blocks ahead",
    },
    {
      label: "Forward jumps",
      amount: forwardJumpPercent,
      look: "fill-dotted text-accent",
      note: "It lies further ahead",
    },
    {
      label: "Backward jumps",
      amount: backPercent,
      look: "fill-hatched text-baseline",
      note: "It lies earlier in the file",
    },
  ];
  return (
    <>
      <ShareBar shares={shares} className="h-4" />
      <dl className="flex flex-col gap-1.5 text-sm">
        {shares.map(({ label, amount, look, note }) => (
          <div key={label} className="flex items-center gap-2">
            <dt className="flex grow items-center gap-2">
              <Swatch look={look} />
              {label}
              <span className="text-muted text-xs max-sm:hidden">{note}</span>
            </dt>
            <dd className="font-medium tabular-nums">{formatPercent(amount)}</dd>
          </div>
        ))}
      </dl>
      {fragmentationMarginPoints ? (
        <p className="-mt-1 text-muted text-xs">
          These come from a sample. The margin of backward jumps is{" "}
          {formatMarginPoints(fragmentationMarginPoints)} points.
        </p>
      ) : null}
    </>
  );
}

function deadLeaves(count: number | null, isCutShort: boolean | null): ReactNode {
  if (count === null) return <span className="text-muted">not checked</span>;
  if (!isCutShort) return count === 0 ? "none" : formatCounted(count, "leaf page");
  return count === 0 ? "unknown: the count reached its limit" : `at least ${formatCount(count)}`;
}

export function LeafOrder({ latest }: { latest: Measurement }): ReactNode {
  return (
    <Card
      title="Leaf chain"
      description="How a range scan moves through the file, from one leaf page to the next."
      footer={<Provenance of={latest} />}
    >
      <CardBody>
        <Chain latest={latest} />
      </CardBody>
      <CardBody>
        <h3 className="-mb-2 flex items-center font-medium text-sm">
          Dead leaf pages at the ends
          <Term name="dead leaf pages" />
        </h3>
        <Facts
          narrow
          facts={[
            ["Start of the key order", deadLeaves(latest.leftDeadLeaves, latest.leftWalkCutShort)],
            ["End of the key order", deadLeaves(latest.rightDeadLeaves, latest.rightWalkCutShort)],
          ]}
        />
      </CardBody>
    </Card>
  );
}
