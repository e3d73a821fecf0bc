import { formatDensity, sourceNames } from "../catalog/format.ts";
import {
  FINDING_KIND_LABELS,
  formatFindingCounts,
  formatGap,
  formatQuiet,
  formatSubject,
  formatWaiting,
  isOtherChoice,
  SEVERITY_LABELS,
  summariseLimits,
} from "../findings/format.ts";
import { type Action, blindSpots, type Finding } from "../findings/model.ts";
import { scannedInstead } from "../fleet/model/server.ts";
import { describeSubject, formatTable, introduceFinding } from "../indexes/format.ts";
import { type Content, type Html, html } from "../platform/format/markup.ts";
import { formatBytes, formatCount, formatNames, withUnbrokenSizes } from "../platform/format/quantities.ts";
import { describeReclaimable } from "../tables/format.ts";
import type { ReportFacts } from "./facts.ts";
import { leftOut, moment, section } from "./parts.ts";

function headline({ server, findings }: ReportFacts): string {
  const [worst] = findings.items;
  if (server.indexCount === null) return "This server's indexes have not been measured yet.";
  if (server.indexCount === 0 && !server.tableCount && !worst)
    return "Leafwatch found no indexes or tables to watch here.";
  if (!worst) return formatQuiet(server.verdict);
  const { opening, summary } = introduceFinding(worst);
  return `${opening} ${worst.name}. ${withUnbrokenSizes(summary)}`;
}

function figures({ server, reclaimable, nowMs }: ReportFacts): Content {
  if (server.measuredAt === null) return null;
  const sources = sourceNames(server);
  const parts = describeReclaimable(reclaimable);
  const shown = [
    ["Reclaimable", formatBytes(server.totalReclaimableBytes)],
    ["Database size", formatBytes(server.databaseBytes)],
    ["Index size", formatBytes(server.sizeBytes)],
    ["Mean leaf density", formatDensity(server)],
    ["Indexes", formatCount(server.indexCount)],
  ];
  return html`<dl class="figures">${shown.map(([label, value]) => html`<div><dt>${label}</dt><dd>${value}</dd></div>`)}</dl>
${parts && html`<p>Reclaimable: ${parts}</p>`}
<p class="muted">Totals use the latest measurement of each index and table. The most recent was taken ${moment(server.measuredAt, nowMs)}.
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
${scanned && html`<p>Only index usage is collected from this node. The other figures come from ${scanned.name}, in the same cluster.</p>`}
${unseen.length > 0 && html`<div class="notice"><p><b>Findings may be missing or out of date.</b></p>${unseen}</div>`}
${figures(facts)}
</section>\n`;
}

function step(action: Action, _: number, actions: Action[]): Html {
  const { purpose, statement, lock, undo, undoStatement } = action;
  return html`<li><b>${isOtherChoice(action, actions) && "Or: "}${purpose}</b><pre><code>${statement}</code></pre>
<dl class="terms"><dt>Lock</dt><dd>${lock}</dd>
<dt>Undo</dt><dd>${undo}${undoStatement && html`<pre><code>${undoStatement}</code></pre>`}</dd></dl></li>\n`;
}

function article(finding: Finding, nowMs: number): Html {
  const { kind, severity, database, evidence, cautions, actions } = finding;
  return html`<article>
<h3><span class="${severity}">${SEVERITY_LABELS[severity]}</span> ${FINDING_KIND_LABELS[kind]}${finding.isSuspected && " (suspected)"}: ${formatSubject(finding)}</h3>
<p class="muted lead">${finding.subjectKind === "index" ? `On ${formatTable(finding)}, in the database ${database}` : describeSubject(finding)}.
Opened ${moment(finding.openedAt, nowMs)}. Evidence taken ${moment(finding.observedAt, nowMs)}.</p>
<p><b>${withUnbrokenSizes(finding.summary)}</b> ${finding.cause}</p>
<dl class="evidence">${evidence.map(({ label, value }) => html`<div><dt>${label}</dt><dd>${value}</dd></div>`)}</dl>
${cautions.map((caution) => html`<p><span class="warning">Caution</span> ${caution}</p>`)}
${actions.length > 0 && html`<ol>${actions.map(step)}</ol>`}
</article>\n`;
}

export function findingsSection({ findings, snoozedCount, dismissedCount, nowMs }: ReportFacts): Content {
  const setAside = [
    snoozedCount > 0 && `${formatCount(snoozedCount)} snoozed`,
    dismissedCount > 0 && `${formatCount(dismissedCount)} dismissed`,
  ].filter(Boolean);
  if (findings.total === 0 && setAside.length === 0) return null;
  const notes = [
    findings.total === 0
      ? "None."
      : "Worst first. Unless a step says otherwise, run its statement on the primary, in the finding's database.",
    leftOut(findings),
    setAside.length > 0 && `Not shown: ${setAside.join(" and ")}.`,
  ];
  return section(
    "Open findings",
    notes,
    findings.items.map((finding) => article(finding, nowMs)),
  );
}
