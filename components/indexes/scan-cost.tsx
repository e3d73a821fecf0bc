import type { ReactNode } from "react";
import { READ_PATH_LABELS } from "@/server/catalog/format/labels.ts";
import type { Measurement } from "@/server/catalog/model/figures.ts";
import { formatCount, formatDuration, UNKNOWN } from "@/server/platform/format/quantities.ts";
import { Card, CardBody } from "../ui/card.tsx";
import { type Fact, Facts } from "../ui/facts.tsx";
import { Provenance } from "./provenance.tsx";

export function ScanCost({ latest }: { latest: Measurement }): ReactNode {
  if (latest.scanMs === null) return null;
  const pages: [label: string, count: number | null][] = [
    ["Index pages scanned", latest.scannedPages],
    ["Table pages visited", latest.visitedTablePages],
    ["Pages found in shared buffers", latest.pagesHit],
    ["Pages read from OS cache or disk", latest.pagesRead],
  ];
  const facts: Fact[] = [
    ["Time, without pauses", formatDuration(latest.scanMs)],
    ["Read path", latest.readPath ? READ_PATH_LABELS[latest.readPath] : UNKNOWN],
    ...pages.flatMap(([label, count]): Fact[] => (count === null ? [] : [[label, formatCount(count)]])),
  ];
  return (
    <Card
      title="Cost of the scan"
      description="What the newest measurement asked of the server."
      footer={<Provenance of={latest} />}
    >
      <CardBody>
        <Facts narrow facts={facts} />
      </CardBody>
    </Card>
  );
}
