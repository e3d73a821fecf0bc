import { type Content, type Html, html } from "../platform/format/markup.ts";
import { formatCount } from "../platform/format/quantities.ts";
import { formatAge, formatWallClock } from "../platform/format/times.ts";
import type { Page } from "../platform/model/paging.ts";

export function utc(at: string | number): string {
  return `${formatWallClock(at, "UTC").slice(0, -3)} UTC`;
}

/** A report is read days later, so an age never stands without its time. */
export function moment(at: string, nowMs: number): Html {
  return html`<time datetime="${at}">${utc(at)}</time> <span class="age">(${formatAge(at, nowMs)})</span>`;
}

export interface Column<Row> {
  header: string;
  isNumeric?: boolean;
  cell(row: Row): Content;
}

export function table<Row>(columns: Column<Row>[], rows: Row[]): Html {
  const look = ({ isNumeric }: Column<Row>): Content => isNumeric && html` class="number"`;
  const headers = columns.map((column) => html`<th scope="col"${look(column)}>${column.header}</th>`);
  // A narrow screen stacks the cells, and labels each figure in place of the headers.
  const cell = (column: Column<Row>, row: Row): Html =>
    html`<td${look(column)}${column.isNumeric && html` data-label="${column.header}"`}>${column.cell(row)}</td>`;
  const lines = rows.map((row) => html`<tr>${columns.map((column) => cell(column, row))}</tr>\n`);
  return html`<div class="table" tabindex="0"><table><thead><tr>${headers}</tr></thead><tbody>\n${lines}</tbody></table></div>`;
}

export function aside(content: Content): Content {
  return content && html`<small>${content}</small>`;
}

/** Says so where a list goes on beyond the report. */
export function leftOut({ items, total }: Page<unknown>): Content {
  return (
    total > items.length &&
    `These are the first ${formatCount(items.length)} of ${formatCount(total)}. An export from Leafwatch has them all.`
  );
}

export function section(title: string, notes: Content[], body: Content): Html {
  const said = notes.filter(Boolean).map((note) => [note, " "]);
  return html`<section><h2>${title}</h2>${said.length > 0 && html`<p class="muted lead">${said}</p>`}\n${body}</section>\n`;
}
