import { sourceNames } from "../catalog/format/labels.ts";
import { formatFindingCounts } from "../findings/format/findings.ts";
import { formatGap, formatQuiet, formatWaiting, summariseLimits } from "../findings/format/verdict.ts";
import { blindSpots } from "../findings/model/verdict.ts";
import { scannedInstead } from "../fleet/model/server.ts";
import { type Content, type Html, html } from "../platform/format/markup.ts";
import {
  formatBytes,
  formatCount,
  formatNames,
  formatPercent,
  withUnbrokenSizes,
} from "../platform/format/quantities.ts";
import type { ReportFacts } from "./facts.ts";
import { moment } from "./parts.ts";

function headline({ server, findings }: ReportFacts): string {
  const [worst] = findings.items;
  if (server.indexCount === null)
    return "Nothing has been measured here, so nothing can be said of its indexes.";
  if (server.indexCount === 0 && !worst) return "Leafwatch found no indexes to watch here.";
  if (!worst) return formatQuiet(server.verdict);
  const opening = worst.severity === "info" ? "Nothing urgent. Worth knowing of" : "Start with";
  return `${opening} ${worst.name}. ${withUnbrokenSizes(worst.summary)}`;
}

function figures({ server, nowMs }: ReportFacts): Content {
  if (server.measuredAt === null) return null;
  const sources = sourceNames(server);
  const shown = [
    ["Rebuilds give back", formatBytes(server.reclaimableBytes)],
    ["Total size", formatBytes(server.sizeBytes)],
    ["Mean leaf density", formatPercent(server.leafDensityPercent)],
    ["Indexes", formatCount(server.indexCount)],
  ];
  return html`<dl class="figures">${shown.map(([label, value]) => html`<div><dt>${label}</dt><dd>${value}</dd></div>`)}</dl>
<p class="muted">From each index's newest figures, the latest taken ${moment(server.measuredAt, nowMs)}.
${sources.length > 0 && `Source: ${formatNames(sources, sources.length)}.`}</p>`;
}

export function verdict(facts: ReportFacts): Html {
  const { server, findings } = facts;
  const { notChecked } = server.verdict;
  const scanned = scannedInstead(server);
  const waiting = formatWaiting(server.verdict);
  const unseen = blindSpots(notChecked).map((gap) => html`<p>${formatGap(gap)}</p>`);
  return html`<section aria-label="Verdict">
<p class="verdict">${headline(facts)}</p>
<p>${findings.total > 0 && `Open findings: ${formatFindingCounts(server.findingCounts)}. ${waiting ? `${waiting}. ` : ""}`}${summariseLimits(notChecked)}</p>
${scanned && html`<p>This node gives only its usage. The figures belong to its cluster, where ${scanned.name} is scanned.</p>`}
${unseen.length > 0 && html`<div class="notice"><p><b>Findings may be missing or out of date.</b></p>${unseen}</div>`}
${figures(facts)}
</section>\n`;
}
