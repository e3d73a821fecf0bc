import { BYTE_ORDER_MARK, csvRows, csvTable } from "../format/csv.ts";
import type { StreamedDownload } from "../model/download.ts";
import type { ExportFormat } from "./model.ts";
import type { Sheet } from "./sheet.ts";
import { spool } from "./spool.ts";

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
