import { BYTE_ORDER_MARK, csvRows, csvTable } from "../format/csv.ts";
import type { Page, PageQuery } from "../model/paging.ts";
import type { HistoryQuery } from "../model/series.ts";
import { DAY_MS } from "../model/time.ts";
import type { ExportFormat, StreamedDownload } from "./model.ts";
import type { Sheet } from "./sheet.ts";
import { spool } from "./spool.ts";

// Reads all of a list or a series, a bounded part at a time.

export const BATCH_ROWS = 5000;
const WINDOW_MS = 7 * DAY_MS;
const UNTHINNED = 2 ** 31 - 1;

export async function* everyPage<Item>(
  list: (page: PageQuery) => Promise<Page<Item>>,
): AsyncIterable<Item[]> {
  for (let offset = 0; ; offset += BATCH_ROWS) {
    const { items, total } = await list({ limit: BATCH_ROWS, offset });
    yield items;
    if (offset + BATCH_ROWS >= total) return;
  }
}

/**
 * Oldest first. Windows meet at midnight UTC, so that none splits a day's roll-up. The first and the last
 * reach to the ends of the range, so `firstSeenAt` only decides how the work is cut up.
 */
export async function* everyWindow<Item>(
  range: Pick<HistoryQuery, "from" | "to">,
  firstSeenAt: string,
  read: (window: HistoryQuery) => Promise<Item[]>,
): AsyncIterable<Item[]> {
  const startMs = Math.max(Date.parse(firstSeenAt), Date.parse(range.from ?? firstSeenAt));
  const endMs = Math.min(Date.now(), range.to ? Date.parse(range.to) : Number.POSITIVE_INFINITY);
  let { from } = range;
  for (let cutMs = startMs - (startMs % DAY_MS) + WINDOW_MS; cutMs < endMs; cutMs += WINDOW_MS) {
    yield await read({ from, to: new Date(cutMs - 1).toISOString(), maxPoints: UNTHINNED });
    from = new Date(cutMs).toISOString();
  }
  yield await read({ from, to: range.to, maxPoints: UNTHINNED });
}

export type Batches<Item> = AsyncIterable<Item[]> | Item[][];

async function* csvText<Item>({ columns, row }: Sheet<Item>, batches: Batches<Item>): AsyncIterable<string> {
  yield BYTE_ORDER_MARK + csvTable(columns, []);
  for await (const items of batches) yield csvRows(columns, items.map(row));
}

/** An item a line, so that `grep` and `diff` work on it too. */
async function* jsonText(batches: Batches<unknown>): AsyncIterable<string> {
  yield '{"items":[';
  let separator = "\n";
  for await (const items of batches) {
    if (items.length === 0) continue;
    yield separator + items.map((item) => JSON.stringify(item)).join(",\n");
    separator = ",\n";
  }
  yield "\n]}\n";
}

/** "leafwatch-indexes-20260131T120000Z.csv". */
export function stampedFileName(subject: string, ending: string, at: Date): string {
  return `leafwatch-${subject}-${at.toISOString().replace(/[-:]|\.\d+/g, "")}.${ending}`;
}

export async function exportFile<Item>(
  subject: string,
  format: ExportFormat,
  sheet: Sheet<Item>,
  batches: Batches<Item>,
): Promise<StreamedDownload> {
  return {
    fileName: stampedFileName(subject, format, new Date()),
    mediaType: format === "csv" ? "text/csv" : "application/json",
    chunks: await spool(format === "csv" ? csvText(sheet, batches) : jsonText(batches)),
  };
}
