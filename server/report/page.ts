import { ownNode } from "../fleet/model/server.ts";
import type { TrendPoint } from "../fleet/model/trend.ts";
import { formatAddress } from "../platform/connections/format.ts";
import { readConsistently } from "../platform/exports/endpoints.ts";
import { stampedFileName } from "../platform/exports/file.ts";
import type { Download } from "../platform/exports/model.ts";
import type { Call } from "../platform/feature.ts";
import { type Content, html } from "../platform/format/markup.ts";
import { formatBytes } from "../platform/format/quantities.ts";
import { VERSION } from "../platform/package.ts";
import { type ReportFacts, readReportFacts, TREND_DAYS } from "./facts.ts";
import { findingsSection, verdict } from "./findings.ts";
import { section, utc } from "./parts.ts";
import {
  databasesSection,
  indexesSection,
  notCheckedSection,
  operationsSection,
  tablesSection,
} from "./tables.ts";

/** The dashboard's colours, with the system's fonts. Paper always gets the light ones. */
const STYLE = html`<style>
:root { --paper: #fff; --subtle: #f4f5f7; --line: #dcdee4; --ink: #16181d; --muted: #5f6673;
  --accent: #3d5fd0; --warning: #8f5600; --danger: #bc2a2a; }
@media screen and (prefers-color-scheme: dark) {
  :root { --paper: #14161a; --subtle: #1c1f25; --line: #333843; --ink: #eceef2; --muted: #9aa2b1;
    --accent: #8aa4f8; --warning: #efb457; --danger: #fb8c86; color-scheme: dark; }
}
* { box-sizing: border-box; margin: 0; }
body { max-width: 60rem; margin: auto; padding: 2rem 1rem; background: var(--paper); color: var(--ink);
  font: 14px/1.5 system-ui, sans-serif; overflow-wrap: anywhere; font-variant-numeric: tabular-nums; }
h1 { font-size: 1.75em; line-height: 1.25; }
h2 { font-size: 1.25em; }
h3 { font-size: 1.05em; }
h1, h2, h3, b { font-weight: 600; }
section, footer { margin-top: 2em; }
p + p, dl, ol, li + li, .notice { margin-top: .6em; }
dl + p { margin-top: .6em; }
.muted, small, dt, th, figure { color: var(--muted); }
.verdict { font-size: 1.35em; line-height: 1.35; font-weight: 600; }
.notice { padding: .6em .9em; border-left: 3px solid var(--warning); background: var(--subtle); }
.critical, .warning, .info { margin-right: .3em; padding: 0 .45em; border: 1px solid; border-radius: 4px;
  font-size: .85em; white-space: nowrap; }
.critical { color: var(--danger); }
.warning { color: var(--warning); }
.info { color: var(--muted); }
.figures, .evidence { display: flex; flex-wrap: wrap; gap: .5em 2em; }
.figures { margin-top: 1.2em; padding: .8em 0; border-block: 1px solid var(--line); }
.figures div { flex: 1 0 8.5em; }
.figures dd { font-size: 1.6em; font-weight: 600; }
.evidence dt, small, th, figure, article .lead, footer { font-size: .87em; }
.terms { display: grid; grid-template-columns: max-content 1fr; gap: .15em .8em; }
article { margin-top: 1em; padding: .9em 1em; border: 1px solid var(--line); border-radius: 8px; }
article p { margin-top: .6em; }
article .lead { margin-top: .2em; }
ol { padding: .7em 0 0 1.4em; border-top: 1px solid var(--line); }
pre { margin-top: .3em; padding: .5em .7em; border: 1px solid var(--line); border-radius: 6px;
  background: var(--subtle); white-space: pre-wrap; }
code { font: .9em/1.5 ui-monospace, monospace; }
.table { margin-top: .6em; overflow-x: auto; }
table { width: 100%; min-width: 40em; border-collapse: collapse; }
th, td { padding: .35em .6em; border-bottom: 1px solid var(--line); text-align: left; vertical-align: top; }
th { font-weight: 500; }
small { display: block; }
td:first-child:not(:has(time)) { min-width: 16em; }
th, time, .age, .number { white-space: nowrap; }
.number { text-align: right; }
figure { display: grid; grid-template-columns: max-content 1fr; gap: .3em .6em; margin-top: 1em; }
figure div { display: flex; justify-content: space-between; }
.bytes { flex-direction: column; margin: -.75em 0; text-align: right; }
.times { grid-column: 2; }
svg { width: 100%; height: 11em; overflow: visible; border-block: 1px solid var(--line); }
path { fill: none; stroke: var(--muted); stroke-width: 2; stroke-linecap: round; vector-effect: non-scaling-stroke; }
path.reclaimable { stroke: var(--accent); stroke-dasharray: 5 5; }
@media screen and (max-width: 44em) {
  thead { position: absolute; clip-path: inset(50%); width: 1px; height: 1px; overflow: hidden; }
  table, tbody { display: block; min-width: 0; }
  tbody tr { display: flex; flex-wrap: wrap; gap: .3em 1.2em; padding: .6em 0; border-bottom: 1px solid var(--line); }
  td { flex: 1 0 100%; padding: 0; border: 0; }
  td.number { flex: 0 0 auto; text-align: left; }
  td.number::before { content: attr(data-label); display: block; color: var(--muted); font-size: .87em; }
  td:empty { display: none; }
}
@page { margin: 16mm; }
@media print {
  body { max-width: none; padding: 0; font-size: 9pt; }
  .table { overflow: visible; }
  h2, h3, .lead { break-after: avoid; }
  article, li, tr, figure, footer { break-inside: avoid; }
}
</style>`;

const SECTIONS = [
  verdict,
  findingsSection,
  notCheckedSection,
  indexesSection,
  tablesSection,
  trendSection,
  databasesSection,
  operationsSection,
];

/** Its own policy forbids scripts and requests, wherever the file ends up. */
function reportPage(facts: ReportFacts): string {
  const { server, nowMs } = facts;
  const version = server.report?.serverVersion;
  const about = [formatAddress(server.connection), version && `PostgreSQL ${version}`, ownNode(server)?.role];
  return html`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Index report: ${server.name}, ${utc(nowMs)}</title>
${STYLE}
</head>
<body>
<header>
<p class="muted">Index report of ${utc(nowMs)}. Ages are relative to that time.</p>
<h1>${server.name}</h1>
<p class="muted">${about.filter(Boolean).join(" · ")}</p>
</header>
<main>
${SECTIONS.map((section) => section(facts))}
</main>
<footer class="muted">
<p>Bloat is an index's size less its predicted size after REINDEX, or a table's after VACUUM FULL. Density is how full a B-tree's leaf pages are, and one with ≈ is implied by a sample of the table's rows. Fragmentation is the share of leaf pages whose right sibling lies earlier in the file. An exact scan and pgstattuple read every page, a sample reads some, and an estimate reads none.
A ± is a 95% margin of error. A megabyte is 1,048,576 bytes.</p>
<p>Made by Leafwatch ${VERSION} from its stored figures. Check that a finding still holds before running its statements.</p>
</footer>
</body>
</html>
`.text;
}

export async function serverReport(call: Call, serverId: number): Promise<Download> {
  const facts = await readConsistently(call, (frozen) => readReportFacts(frozen, serverId));
  const fileName = stampedFileName(`server-${serverId}-report`, "html", new Date(facts.nowMs));
  return { fileName, mediaType: "text/html", text: reportPage(facts) };
}

type Total = "sizeBytes" | "reclaimableBytes" | "databaseBytes" | "bloatBytes";

/** In a box of 100 by 100. Each stretch starts with a dot, so that a lone point shows too. */
function pathOf(points: TrendPoint[], total: Total, xOf: (at: string) => number, topBytes: number): string {
  const moves = points.map(({ at, startsSegment, [total]: bytes }, position) => {
    if (bytes === null) return "";
    const place = `${xOf(at).toFixed(2)} ${(100 - (100 * bytes) / topBytes).toFixed(2)}`;
    return startsSegment || (points[position - 1]?.[total] ?? null) === null ? `M${place}h0` : `L${place}`;
  });
  return moves.join("");
}

function trendSection({ trend }: ReportFacts): Content {
  const [first, last] = [trend[0], trend.at(-1)];
  // Earlier releases measured only indexes.
  const isWhole = trend.every(({ databaseBytes }) => databaseBytes !== null);
  const [size, bloat] = isWhole
    ? (["databaseBytes", "bloatBytes"] as const)
    : (["sizeBytes", "reclaimableBytes"] as const);
  const topBytes = Math.max(0, ...trend.map((point) => point[size] ?? 0));
  if (!first || !last || first.at === last.at || topBytes === 0) return null;
  const startMs = Date.parse(first.at);
  const xOf = (at: string): number => (100 * (Date.parse(at) - startMs)) / (Date.parse(last.at) - startMs);
  const course = (total: Total): string => `from ${formatBytes(first[total])} to ${formatBytes(last[total])}`;
  const notes = [
    `The size of the ${isWhole ? "databases" : "indexes"} (solid) went ${course(size)}, and their bloat (dashed) ${course(bloat)}.`,
    trend.some(({ startsSegment }) => startsSegment) &&
      "A line breaks where the databases or the sources changed, or the server was restored.",
  ];
  return section(
    `Trend, over at most ${TREND_DAYS} days`,
    notes,
    html`<figure><div class="bytes"><span>${formatBytes(topBytes)}</span><span>0</span></div>
<svg viewBox="0 0 100 100" preserveAspectRatio="none" role="img" aria-label="Size and bloat over time">
<path d="${pathOf(trend, size, xOf, topBytes)}"/><path class="reclaimable" d="${pathOf(trend, bloat, xOf, topBytes)}"/></svg>
<div class="times"><span>${utc(first.at)}</span><span>${utc(last.at)}</span></div></figure>`,
  );
}
