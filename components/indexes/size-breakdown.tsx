import type { ReactNode } from "react";
import type { Measurement } from "@/server/catalog/model/figures.ts";
import { isEmptyIndex } from "@/server/indexes/format.ts";
import { Breakdown } from "../ui/breakdown.tsx";
import { Card, CardBody } from "../ui/card.tsx";
import { Provenance } from "./provenance.tsx";
import { type SizePart, sizeParts } from "./size-parts.ts";

const LOOKS: Record<SizePart["name"], string> = {
  needed: "bg-good",
  dead: "fill-striped text-warning",
  sparse: "fill-dotted text-accent",
  free: "fill-hatched text-baseline",
};

export function SizeBreakdown({ latest }: { latest: Measurement }): ReactNode {
  const parts = sizeParts(latest);
  const { sizeBytes } = latest;
  if (!parts || sizeBytes === null || isEmptyIndex(latest)) return null;
  return (
    <Card title="Where the space goes" footer={<Provenance of={latest} />}>
      <CardBody>
        <Breakdown
          parts={parts.map((part) => ({ ...part, look: LOOKS[part.name] }))}
          wholeBytes={sizeBytes}
          unknown="not checked"
        />
      </CardBody>
    </Card>
  );
}
