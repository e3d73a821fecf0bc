import { FINDING_KIND_LABELS, formatSubject, SEVERITY_LABELS } from "../findings/format/findings.ts";
import type { Action, Finding } from "../findings/model/finding.ts";
import { describeSubject, formatTable } from "../indexes/format.ts";
import { type Content, type Html, html } from "../platform/format/markup.ts";
import { formatCount, withUnbrokenSizes } from "../platform/format/quantities.ts";
import type { ReportFacts } from "./facts.ts";
import { leftOut, moment, section } from "./parts.ts";

function step({ purpose, statement, lock, undo, undoStatement }: Action): Html {
  return html`<li><b>${purpose}</b><pre><code>${statement}</code></pre>
<dl class="terms"><dt>Lock</dt><dd>${lock}</dd>
<dt>Undo</dt><dd>${undo}${undoStatement && html`<pre><code>${undoStatement}</code></pre>`}</dd></dl></li>\n`;
}

function article(finding: Finding, nowMs: number): Html {
  const { kind, severity, database, evidence, cautions, actions } = finding;
  return html`<article>
<h3><span class="${severity}">${SEVERITY_LABELS[severity]}</span> ${FINDING_KIND_LABELS[kind]}${finding.isSuspected && " (suspected)"}: ${formatSubject(finding)}</h3>
<p class="muted lead">${finding.subjectKind === "index" ? `On ${formatTable(finding)}, in the database ${database}` : describeSubject(finding)}.
Raised ${moment(finding.openedAt, nowMs)}. Evidence taken ${moment(finding.observedAt, nowMs)}.</p>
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
      : "Worst first. Unless a step says otherwise, run its statement on the primary, in the index's database.",
    leftOut(findings),
    setAside.length > 0 && `Not shown: ${setAside.join(" and ")}.`,
  ];
  return section(
    "Open findings",
    notes,
    findings.items.map((finding) => article(finding, nowMs)),
  );
}
