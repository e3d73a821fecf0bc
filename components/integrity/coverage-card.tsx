import type { ReactNode } from "react";
import { METHOD_NAMES } from "@/server/catalog/format.ts";
import { CHECK_METHODS } from "@/server/catalog/model/integrity.ts";
import type { Coverage, CoveragePart, NamedIndex } from "@/server/integrity/model.ts";
import { formatBytes, formatCount, formatCounted, formatNames } from "@/server/platform/format/quantities.ts";
import { indexTabHref } from "../indexes/index-tabs.ts";
import { Card, CardBody } from "../ui/card.tsx";
import { Swatch } from "../ui/legend.tsx";
import { TextLink } from "../ui/link.tsx";
import { ShareBar } from "../ui/share-bar.tsx";
import { Age } from "../ui/time.tsx";
import { WithCommands } from "./check-result.tsx";
import { countIndexes, passedCount } from "./coverage-words.ts";

const PARTS: { part: CoveragePart; label: string; look: string }[] = [
  { part: "full", label: "Passed in full", look: "bg-accent" },
  { part: "sampled", label: "Passed a sample", look: "fill-striped text-accent" },
  { part: "corrupt", label: "Corrupt", look: "bg-danger" },
  { part: "unchecked", label: "Could not check", look: "fill-dotted text-warning" },
  { part: "neverChecked", label: "Not checked yet", look: "fill-hatched text-baseline" },
];

function Recency({ coverage }: { coverage: Coverage }): ReactNode {
  const { passedWithin, oldestPassAt } = coverage;
  const passed = passedCount(coverage);
  const spans = Object.entries(passedWithin).filter(
    ([, { indexCount }], at, all) => indexCount > (all[at - 1]?.[1].indexCount ?? 0),
  );
  const counts = spans.map(
    ([span, { indexCount }]) =>
      `${indexCount === passed ? "all are" : formatCounted(indexCount, "is", "are")} from the last ${span}`,
  );
  return (
    <>
      Of the passes, {formatNames(counts, counts.length) || "none is from the last month"}. The oldest is from{" "}
      {oldestPassAt && <Age at={oldestPassAt} />}.
    </>
  );
}

function describeMethods(coverage: Coverage): string {
  const { byMethod, sampled } = coverage;
  const used = CHECK_METHODS.filter((method) => byMethod[method].indexCount > 0).map(
    (method) => `${METHOD_NAMES[method]} (${countIndexes(byMethod[method].indexCount)})`,
  );
  const hasAmcheckAlone = byMethod.extension.indexCount + byMethod.lookups.indexCount < passedCount(coverage);
  return [
    `Checked by ${formatNames(used, used.length)}.`,
    sampled.indexCount > 0 &&
      "A sample can miss a few wrong entries: each index's page says what it rules out.",
    hasAmcheckAlone && "amcheck alone cannot see an entry that points at another row.",
  ]
    .filter(Boolean)
    .join(" ");
}

interface CoverageCardProps {
  title: string;
  coverage: Coverage;
  /** The row that starts a check. */
  children: ReactNode;
}

export function CoverageCard({ title, coverage, children }: CoverageCardProps): ReactNode {
  const { total, dueCount } = coverage;
  return (
    <Card
      title={title}
      description={
        total.indexCount > 0 &&
        `${formatCounted(total.indexCount, "valid index", "valid indexes")}, each by its last result. A rebuild ends what was known of an index.`
      }
    >
      {total.indexCount > 0 && (
        <CardBody>
          <ShareBar
            className="h-7"
            shares={PARTS.map(({ part, ...share }) => ({ ...share, amount: coverage[part].indexCount }))}
          />
          <dl className="grid grid-cols-2 gap-x-8 gap-y-4 md:grid-cols-5">
            {PARTS.map(({ part, label, look }) => {
              const { indexCount, sizeBytes } = coverage[part];
              return (
                <div key={part}>
                  <dt className="flex items-center gap-1.5 text-sm">
                    <Swatch look={look} />
                    {label}
                  </dt>
                  <dd className="text-lg tracking-tight">
                    <span className={indexCount > 0 ? "font-semibold" : "text-muted"}>
                      {formatCount(indexCount)}
                    </span>{" "}
                    {sizeBytes > 0 && (
                      <span className="ml-1 text-muted text-sm">{formatBytes(sizeBytes)}</span>
                    )}
                  </dd>
                </div>
              );
            })}
          </dl>
          {passedCount(coverage) > 0 && (
            <p className="max-w-4xl text-pretty text-muted text-sm">
              <Recency coverage={coverage} /> {describeMethods(coverage)}
            </p>
          )}
          {dueCount > 0 && (
            <p className="text-sm">
              {formatCounted(dueCount, "index is", "indexes are")} waiting for a full check. It starts after
              the next snapshot, within the allowed hours.
            </p>
          )}
        </CardBody>
      )}
      {children}
    </Card>
  );
}

export function IndexLinks({ indexes, count }: { indexes: NamedIndex[]; count: number }): ReactNode {
  return (
    <>
      {indexes.map(({ indexId, name }, at) => (
        <span key={indexId}>
          {at > 0 && ", "}
          <TextLink href={indexTabHref(indexId, "integrity")}>{name}</TextLink>
        </span>
      ))}
      {count > indexes.length && ` and ${formatCount(count - indexes.length)} more`}
    </>
  );
}

/** Those that a check has tried in vain, by reason. */
export function UncheckedCard({ coverage: { reasons, unchecked } }: { coverage: Coverage }): ReactNode {
  if (reasons.length === 0) return null;
  const restCount = reasons.reduce((rest, { count }) => rest - count, unchecked.indexCount);
  return (
    <Card
      title="What could not be checked"
      description="Nothing is known of these indexes."
      footer={restCount > 0 && `Not listed: ${countIndexes(restCount)}, for other reasons.`}
    >
      <ul>
        {reasons.map(({ reason, count, examples }) => (
          <li
            key={reason}
            className="grid gap-x-4 gap-y-1 border-t px-4 py-2.5 text-sm sm:grid-cols-[7rem_1fr]"
          >
            <span className="font-medium tabular-nums">{countIndexes(count)}</span>
            <div className="wrap-anywhere min-w-0">
              <p>
                <WithCommands text={reason} />
              </p>
              <p className="text-muted text-xs leading-6">
                <IndexLinks indexes={examples} count={count} />
              </p>
            </div>
          </li>
        ))}
      </ul>
    </Card>
  );
}
