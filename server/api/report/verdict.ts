import { blindSpots } from "../../format/blind-spots.ts";
import { formatFindingCounts } from "../../format/findings.ts";
import { formatNames, sourceNames } from "../../format/labels.ts";
import { formatBytes, formatCount, formatPercent, withUnbrokenSizes } from "../../format/quantities.ts";
import type { ReportFacts } from "./facts.ts";
import { type Content, type Html, html } from "./html.ts";
import { moment } from "./parts.ts";

function headline({ server, findings }: ReportFacts, hasGaps: boolean): string {
  const [worst] = findings.items;
  if (server.indexCount === null)
    return "Nothing has been measured here, so nothing can be said of its indexes.";
  if (server.indexCount === 0) return "Leafwatch found no indexes to watch here.";
  if (!worst) return hasGaps ? "No open findings, but not everything could be judged." : "No open findings.";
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
  const { server, scanned, findings, unjudged, nowMs } = facts;
  const nodes = [...new Set([server, scanned])];
  const gaps = blindSpots(nodes, unjudged, nowMs);
  const failures = nodes.map(
    ({ name, lastRun }) =>
      lastRun?.status === "failed" &&
      html`<p>The last snapshot of ${name} failed, ${moment(lastRun.finishedAt ?? lastRun.queuedAt, nowMs)}: ${lastRun.error}</p>`,
  );
  return html`<section aria-label="Verdict">
<p class="verdict">${headline(facts, gaps.length > 0)}</p>
${findings.total > 0 && html`<p>Open findings: ${formatFindingCounts(server.findingCounts)}.</p>`}
${scanned !== server && html`<p>This node gives only its usage. The figures belong to its cluster, where ${scanned.name} is scanned.</p>`}
${gaps.length > 0 && html`<div class="notice"><p><b>Findings may be missing or out of date.</b> ${gaps.join(" ")}</p>${failures}</div>`}
${figures(facts)}
</section>\n`;
}
