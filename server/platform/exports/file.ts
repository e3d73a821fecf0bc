import { randomUUID } from "node:crypto";
import { type FileHandle, open, unlink } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { BYTE_ORDER_MARK, csvRows, csvTable } from "../format/csv.ts";
import type { Page, PageQuery } from "../model/paging.ts";
import { errorCode, Problem } from "../model/problem.ts";
import type { HistoryQuery } from "../model/series.ts";
import { DAY_MS } from "../model/time.ts";
import type { ExportFormat, StreamedDownload } from "./model.ts";
import type { Sheet } from "./sheet.ts";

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

const MOST_HELD_CHARACTERS = 256 * 1024;
const ABANDONED_AFTER_MS = 5 * 60_000;

function cannotWrite(cause: unknown): never {
  throw new Problem(
    "unavailable",
    `The export could not be written to the temporary folder (${errorCode(cause)}).`,
    {
      fix: "Make room there, set TMPDIR to another folder, or narrow the filters.",
      cause,
    },
  );
}

/** It has no name, so its space comes back however the process ends. */
async function openNameless(): Promise<FileHandle> {
  const path = join(tmpdir(), `leafwatch-export-${randomUUID()}`);
  const file = await open(path, "wx+", 0o600);
  await unlink(path);
  return file;
}

function readBack(file: FileHandle | null, tail: string): AsyncIterable<string> {
  const stream = file?.createReadStream({ start: 0, encoding: "utf8" });
  // Nobody reads or cancels the answer to a HEAD request.
  const abandon = stream && setTimeout(() => stream.destroy(), ABANDONED_AFTER_MS).unref();
  stream?.once("close", () => clearTimeout(abandon));
  return (async function* () {
    for await (const chunk of stream ?? []) {
      abandon?.refresh();
      yield chunk;
    }
    yield tail;
  })();
}

/**
 * Takes in all of the text before giving any back, on disk if it is long. So a slow reader holds no
 * transaction open, and a failure is an error in place of half a file.
 */
async function spool(chunks: AsyncIterable<string>): Promise<AsyncIterable<string>> {
  let file: FileHandle | null = null;
  let held = "";
  try {
    for await (const chunk of chunks) {
      held += chunk;
      if (held.length <= MOST_HELD_CHARACTERS) continue;
      file ??= await openNameless().catch(cannotWrite);
      await file.appendFile(held).catch(cannotWrite);
      held = "";
    }
  } catch (error) {
    await file?.close();
    throw error;
  }
  return readBack(file, held);
}
