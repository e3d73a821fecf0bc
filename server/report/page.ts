import { ownNode } from "../fleet/model/server.ts";
import { formatAddress } from "../platform/connections/format.ts";
import { readConsistently } from "../platform/exports/endpoints.ts";
import { stampedFileName } from "../platform/exports/file.ts";
import type { Download } from "../platform/exports/model.ts";
import type { Call } from "../platform/feature.ts";
import { html } from "../platform/format/markup.ts";
import { VERSION } from "../platform/package.ts";
import { type ReportFacts, readReportFacts } from "./facts.ts";
import { findingsSection } from "./findings.ts";
import { utc } from "./parts.ts";
import { STYLE } from "./style.ts";
import { databasesSection, indexesSection, notCheckedSection, operationsSection } from "./tables.ts";
import { trendSection } from "./trend.ts";
import { verdict } from "./verdict.ts";

const SECTIONS = [
  verdict,
  findingsSection,
  notCheckedSection,
  indexesSection,
  trendSection,
  databasesSection,
  operationsSection,
];

/** Its own policy forbids scripts and requests, wherever the file ends up. */
export function reportPage(facts: ReportFacts): string {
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
<p class="muted">Index report of ${utc(nowMs)}. Ages count back from then.</p>
<h1>${server.name}</h1>
<p class="muted">${about.filter(Boolean).join(" · ")}</p>
</header>
<main>
${SECTIONS.map((section) => section(facts))}
</main>
<footer class="muted">
<p>Density is how full a B-tree's leaves are. Fragmented is the share of leaves whose next in key order lies earlier in
the file. An exact scan and pgstattuple read every page, a sample reads some, and an estimate reads none.
A ± is half of a 95% interval. A megabyte is 1,048,576 bytes.</p>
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
