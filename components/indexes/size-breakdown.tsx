import type { ReactNode } from "react";
import type { Measurement } from "@/server/catalog/model/figures.ts";
import { isEmptyIndex } from "@/server/indexes/format.ts";
import { formatBytes, formatShare } from "@/server/platform/format/quantities.ts";
import { Card, CardBody } from "../ui/card.tsx";
import { Swatch } from "../ui/legend.tsx";
import { ShareBar } from "../ui/share-bar.tsx";
import { Provenance } from "./provenance.tsx";
import { type SizePart, sizeParts } from "./size-parts.ts";

const LOOKS: Record<SizePart["name"], string> = {
  needed: "bg-good",
  dead: "fill-striped text-warning",
  sparse: "fill-dotted text-accent",
  free: "fill-hatched text-baseline",
};

function Amount({ bytes, sizeBytes }: { bytes: number | null; sizeBytes: number }): ReactNode {
  if (bytes === null) return <span className="text-lg text-muted">not checked</span>;
  return (
    <>
      <span className="font-semibold text-lg tracking-tight">{formatBytes(bytes).replace("-", "−")}</span>{" "}
      {bytes > 0 && <span className="ml-1 text-muted text-sm">{formatShare(bytes, sizeBytes)}</span>}
    </>
  );
}

export function SizeBreakdown({ latest }: { latest: Measurement }): ReactNode {
  const parts = sizeParts(latest);
  const { sizeBytes } = latest;
  if (!parts || sizeBytes === null || isEmptyIndex(latest)) return null;
  return (
    <Card title="Where the space goes" footer={<Provenance of={latest} />}>
      <CardBody>
        <ShareBar
          shares={parts.map(({ name, label, drawnBytes }) => ({
            label,
            amount: drawnBytes,
            look: LOOKS[name],
          }))}
          className="h-7"
        />
        <dl className="grid grid-cols-2 gap-x-8 gap-y-4 md:grid-cols-4">
          {parts.map(({ name, label, bytes, note }) => (
            <div key={name}>
              <dt className="flex items-center gap-1.5 text-sm">
                <Swatch look={LOOKS[name]} />
                {label}
              </dt>
              <dd>
                <Amount bytes={bytes} sizeBytes={sizeBytes} />
              </dd>
              <dd className="text-pretty text-muted text-xs">{note}</dd>
            </div>
          ))}
        </dl>
      </CardBody>
    </Card>
  );
}
