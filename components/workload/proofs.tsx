import type { ReactNode } from "react";
import { formatCount, formatCounted, formatDuration, UNKNOWN } from "@/server/platform/format/quantities.ts";
import { groupBy } from "@/server/platform/model/grouping.ts";
import type { Page } from "@/server/platform/model/paging.ts";
import type { PerCall } from "@/server/workload/model.ts";
import { formatChange } from "@/server/workload/proof/format.ts";
import type { StoredProof } from "@/server/workload/proof/model.ts";
import { indexTabHref } from "../indexes/index-tabs.ts";
import { Card, CardBody } from "../ui/card.tsx";
import { CodeBlock } from "../ui/code-block.tsx";
import { Facts } from "../ui/facts.tsx";
import { Fold, FoldedSection } from "../ui/fold.tsx";
import { NameLink, TextLink } from "../ui/link.tsx";
import { Notice } from "../ui/notice.tsx";
import { Status, type Tone } from "../ui/status.tsx";
import { type Column, Table } from "../ui/table.tsx";
import { Age } from "../ui/time.tsx";
import { StatementLink } from "./statement-table.tsx";
import { noted } from "./suggestion-list.tsx";
import { formatMean } from "./workload-words.ts";

const VERDICTS: Record<StoredProof["verdict"], { tone: Tone; label: string }> = {
  waiting: { tone: "active", label: "Measuring" },
  improved: { tone: "good", label: "Improved" },
  unchanged: { tone: "neutral", label: "No clear change" },
  regressed: { tone: "danger", label: "Regressed" },
  unknown: { tone: "neutral", label: "Unknown" },
};

function ProofStatus({ proof }: { proof: StoredProof }): ReactNode {
  const { tone, label } = VERDICTS[proof.verdict];
  return <Status tone={tone}>{label}</Status>;
}

function withPrediction(actual: string, predicted: string | null): ReactNode {
  return (
    <>
      {actual}
      {predicted !== null && <span className="block text-muted text-xs">predicted: {predicted}</span>}
    </>
  );
}

const blocksChange = (ratio: number): string => formatChange(ratio, "fewer");
const timeChange = (ratio: number): string => formatChange(ratio, "less");

/** Empty where nothing was measured, which the result beside it says. */
function changeCell(format: typeof timeChange, ratio: number | null, predicted: number | null): ReactNode {
  return ratio !== null && withPrediction(format(ratio), predicted === null ? null : format(predicted));
}

const CHANGES: Column<StoredProof>[] = [
  {
    header: "Index",
    fill: true,
    cell: ({ indexId, name, change, changedAt }) => (
      <>
        <p className="truncate">
          <NameLink href={indexTabHref(indexId, "statements")}>{name}</NameLink>
        </p>
        <p className="text-muted text-xs first-letter:uppercase">
          {change} <Age at={changedAt} />
        </p>
      </>
    ),
  },
  { header: "Result", cell: (proof) => <ProofStatus proof={proof} /> },
  {
    header: "Blocks per call",
    numeric: true,
    from: "sm",
    cell: (one) => changeCell(blocksChange, one.blocksRatio, one.predictedBlocksRatio),
  },
  {
    header: "Time per call",
    numeric: true,
    from: "md",
    cell: (one) => changeCell(timeChange, one.timeRatio, one.predictedTimeRatio),
  },
];

export function RecentChanges({ proofs, isOpen }: { proofs: Page<StoredProof>; isOpen: boolean }): ReactNode {
  if (proofs.total === 0) return null;
  const shown =
    proofs.total > proofs.items.length ? ` These are the newest of ${formatCount(proofs.total)}.` : "";
  const counts = [...groupBy(proofs.items, ({ verdict }) => VERDICTS[verdict].label)];
  const hasRegressed = proofs.items.some(({ verdict }) => verdict === "regressed");
  return (
    <FoldedSection
      title="Recent index changes"
      note={counts.map(([label, alike]) => `${label}: ${alike.length}`).join(" · ")}
      isOpen={isOpen || hasRegressed}
    >
      <Card title="Their effects" description={`What each did to the statements on its table.${shown}`}>
        <Table capped label="Index changes" columns={CHANGES} rows={proofs.items} rowKey={({ id }) => id} />
      </Card>
    </FoldedSection>
  );
}

type Proven = StoredProof["statements"][number];

function beforeAndAfter(
  { before, after }: Proven,
  figure: keyof PerCall,
  format: (value: number | null) => string,
  predicted: number | null,
): ReactNode {
  const sides = [before, after].map((side) => (side ? format(side[figure]) : "no calls"));
  return withPrediction(sides.join(" → "), predicted === null ? null : format(predicted));
}

const PROVEN: Column<Proven>[] = [
  { header: "Statement", fill: true, cell: (one) => <StatementLink {...one} id={one.statementId} /> },
  {
    header: "Blocks per call",
    numeric: true,
    cell: (one) => beforeAndAfter(one, "blocksPerCall", formatMean, one.predictedBlocksPerCall),
  },
  {
    header: "Time per call",
    numeric: true,
    from: "sm",
    cell: (one) => beforeAndAfter(one, "msPerCall", formatDuration, one.predictedMsPerCall),
  },
  {
    header: "Calls",
    numeric: true,
    from: "lg",
    cell: (one) => beforeAndAfter(one, "calls", formatMean, null),
  },
];

function ProofFigures({ proof }: { proof: StoredProof }): ReactNode {
  const { blocksRatio, timeRatio, predictedBlocksRatio, predictedTimeRatio, control } = proof;
  if (blocksRatio === null && timeRatio === null) return null;
  const figure = (format: typeof timeChange, ratio: number | null, predicted: number | null): ReactNode =>
    noted(ratio === null ? UNKNOWN : format(ratio), predicted !== null && `Predicted: ${format(predicted)}.`);
  const ofControl = (format: typeof timeChange, ratio: number | null = null): ReactNode =>
    noted(
      ratio === null ? UNKNOWN : format(ratio),
      control
        ? `The median of ${formatCounted(control.statementCount, "unaffected statement")}.`
        : "None had enough calls.",
    );
  return (
    <Facts
      facts={[
        ["Blocks per call", figure(blocksChange, blocksRatio, predictedBlocksRatio)],
        ["Time per call", figure(timeChange, timeRatio, predictedTimeRatio)],
        ["Other statements' blocks", ofControl(blocksChange, control?.blocksRatio)],
        ["Other statements' time", ofControl(timeChange, control?.timeRatio)],
      ]}
    />
  );
}

function Undo({ proof: { verdict, undoStatement, database } }: { proof: StoredProof }): ReactNode {
  if (undoStatement === null) return null;
  const label = `To undo the change, run ${undoStatement.includes(";\n") ? "these one by one" : "this"} in the database ${database}`;
  const code = <CodeBlock language="sql" text={undoStatement} />;
  if (verdict !== "regressed") return <Fold label={label}>{code}</Fold>;
  return (
    <div className="flex flex-col gap-2">
      <p className="font-medium text-sm">{label}:</p>
      {code}
    </div>
  );
}

export function LastChange({ proof }: { proof: StoredProof }): ReactNode {
  return (
    <Card
      title="Effect of its last change"
      description={
        <>
          A snapshot found it {proof.change} <Age at={proof.changedAt} />.
        </>
      }
      actions={<ProofStatus proof={proof} />}
      footer={
        proof.statements.length > 0 &&
        "From pg_stat_statements, before → after. Blocks per call are steadier than time."
      }
    >
      <CardBody>
        <p className="wrap-anywhere text-pretty font-medium">{proof.summary}</p>
        <ProofFigures proof={proof} />
        <Undo proof={proof} />
      </CardBody>
      {proof.statements.length > 0 && (
        <Table
          capped
          label="Before and after"
          columns={PROVEN}
          rows={proof.statements}
          rowKey={(one) => one.statementId}
        />
      )}
    </Card>
  );
}

export function describeRegression({ change }: StoredProof): string {
  return `Statements became more expensive when this index was ${change}`;
}

/** For an index's overview, which stays quiet unless the change made a difference. */
export function ChangeLine({ proof }: { proof: StoredProof }): ReactNode {
  const link = <TextLink href={indexTabHref(proof.indexId, "statements")}>See before and after</TextLink>;
  if (proof.verdict === "regressed")
    return (
      <Notice tone="danger" title={describeRegression(proof)}>
        {proof.summary} {link}
      </Notice>
    );
  return (
    proof.verdict === "improved" && (
      <p className="wrap-anywhere text-muted text-sm">
        It was {proof.change} <Age at={proof.changedAt} />. {proof.summary} {link}
      </p>
    )
  );
}
