import type { Download } from "../../platform/exports/model.ts";
import { BYTE_ORDER_MARK, csvColumns, csvTable } from "../../platform/format/csv.ts";
import { markdownTable } from "../../platform/format/markup.ts";
import { labReport } from "../format.ts";
import type { LabCell, LabExportFormat, LabRun } from "../model.ts";
import { loadDuring } from "./load.ts";

const CSV_COLUMNS =
  csvColumns(`key workload experiment baseline candidate rows indexType order cache ioMethod major
  ioCombineLimitKb rangeEntries rounds status baselineMedianMs candidateMedianMs ratio ratioLow ratioHigh verdict
  publishedLow publishedHigh stockMedianMs fileReadMedianMs baselineReadCalls candidateReadCalls sizeBytes
  leafDensityPercent leafFragmentationPercent sampleDensityErrorPoints sampleRebuiltErrorPoints baselineMs candidateMs
  skipReason candidateReadPath publishedSource otherCpuPercent stolenCpuPercent`);

function csvRow(cell: LabCell): object {
  return {
    ...cell,
    ...loadDuring([cell]),
    verdict: cell.status === "measured" ? cell.verdict : null,
    ratioLow: cell.interval?.low,
    ratioHigh: cell.interval?.high,
    publishedSource: cell.published?.source,
    publishedLow: cell.published?.low,
    publishedHigh: cell.published?.high,
    sampleDensityErrorPoints: cell.sampleError?.densityPoints,
    sampleRebuiltErrorPoints: cell.sampleError?.rebuiltPoints,
    baselineMs: cell.baselineMs.join(" "),
    candidateMs: cell.candidateMs.join(" "),
  };
}

/** A mailing list is read as plain text, so the columns line up and all is ASCII. */
function toMarkdown(run: LabRun): string {
  const ascii = (text: string): string =>
    text.replaceAll("×", "x").replaceAll("–", "-").replaceAll("µ", "u").replaceAll("±", "+/-");
  const { headline, opening, tables, closing } = labReport(run);
  const sections = tables.flatMap(({ title, heading, rows }) => [
    `## ${title}`,
    markdownTable(
      heading,
      rows.map((row) => row.map(ascii)),
    ),
  ]);
  return ascii(
    `${[`# Leafwatch lab run ${run.id}`, ...headline, ...opening, ...sections, ...closing].join("\n\n")}\n`,
  );
}

export function exportRun(run: LabRun, format: LabExportFormat): Download {
  const file = (extension: string, mediaType: Download["mediaType"], text: string): Download => ({
    fileName: `leafwatch-lab-${run.id}.${extension}`,
    mediaType,
    text,
  });
  if (format === "json") return file("json", "application/json", `${JSON.stringify(run, null, 2)}\n`);
  if (format === "markdown") return file("md", "text/markdown", toMarkdown(run));
  return file("csv", "text/csv", BYTE_ORDER_MARK + csvTable(CSV_COLUMNS, run.cells.map(csvRow)));
}
