import type { CatalogTable } from "../catalog/model/listing.ts";
import type { TableSpace } from "../catalog/model/table-space.ts";
import { nullIfRefused } from "../platform/connections/session.ts";
import { OutOfTime } from "../runs/budget.ts";
import { readSampleTables } from "../sources/rows/describe.ts";
import { readEmptyEnd } from "../sources/rows/tail.ts";
import { type EmptyEnd, scanEmptyEnd, truncatedBytes } from "../sources/table-scan.ts";
import type { Measuring } from "./measure-batch.ts";
import { statementPages } from "./scan-plan.ts";

// One live row keeps VACUUM from cutting off the pages before it, and a sample easily misses one. So where a sample
// finds a long empty tail, the files are read back from their ends.

const FIRST_RUN_PAGES = 64;
/** Of each file. A bulk load can leave up to 512 unused pages behind the newest rows. */
const USUAL_PAGES = 1024;

const UNCONFIRMED =
  "The empty end of the table was only sampled. A live row there would keep VACUUM from cutting off the pages before it. An exact scan reads all of it.";

type ReadRange = (firstBlock: number, pages: number) => Promise<EmptyEnd>;

/** For the table's own file and for its TOAST table's. Null for one that cannot be read. */
async function readersOf(
  { session, capabilities }: Measuring,
  { oid, toastOid }: CatalogTable,
  { source }: TableSpace,
): Promise<(ReadRange | null)[]> {
  const { schema } = capabilities.extensions.leafwatch;
  if (source !== "rows" && schema !== null) {
    const scanner = { session, schema, blockBytes: capabilities.blockBytes };
    return [oid, toastOid].map((file) => (file === null ? null : scanEmptyEnd.bind(null, scanner, file)));
  }
  const table = (await readSampleTables(session, capabilities, [oid])).get(oid);
  return [table, table?.toast].map((heap) =>
    table && heap && !heap.refusal ? readEmptyEnd.bind(null, session, capabilities, { table, heap }) : null,
  );
}

/** The pages after the last live row. Null if that row lies further back than may be read. */
async function readBack(measuring: Measuring, read: ReadRange, filePages: number): Promise<number | null> {
  const { runBudget, depth } = measuring;
  const floor = depth.exact || depth.readsWholeTails ? 0 : Math.max(0, filePages - USUAL_PAGES);
  let end = filePages;
  for (let run = FIRST_RUN_PAGES; end > 0; run *= 2) {
    const pages = Math.floor(Math.min(run, end - floor, statementPages(runBudget), runBudget.pagesLeft));
    if (pages === 0) return null;
    const { emptyPages } = await runBudget.read(
      pages,
      () => read(end - pages, pages),
      ({ cost }) => cost,
    );
    end -= emptyPages;
    if (emptyPages < pages) break;
  }
  return filePages - end;
}

/** What VACUUM would cut off each file, or null where that is still open. */
async function readTails(
  measuring: Measuring,
  table: CatalogTable,
  space: TableSpace,
): Promise<(number | null)[]> {
  const { blockBytes } = measuring.capabilities;
  const readers = await readersOf(measuring, table, space);
  const tails: (number | null)[] = [];
  for (const [at, fileBytes] of [space.sizeBytes - space.toastBytes, space.toastBytes].entries()) {
    const read = readers[at];
    const pages = read ? await readBack(measuring, read, fileBytes / blockBytes) : 0;
    tails.push(pages && truncatedBytes(pages * blockBytes, fileBytes, blockBytes));
  }
  return tails;
}

export async function confirmEmptyTail(
  measuring: Measuring,
  table: CatalogTable,
  space: TableSpace,
): Promise<TableSpace> {
  const { blockBytes } = measuring.capabilities;
  const { sizeBytes, toastBytes, emptyTailBytes, scannedPages, caveat } = space;
  if (!emptyTailBytes) return space;
  // The extension's figure has allowed for this already, file by file.
  if (space.source === "rows" && truncatedBytes(emptyTailBytes, sizeBytes, blockBytes) === 0)
    return { ...space, emptyTailBytes: 0 };
  if ((scannedPages ?? 0) * blockBytes >= sizeBytes) return space;
  const tails = measuring.standInFor
    ? null
    : await readTails(measuring, table, space).catch((error: unknown) =>
        error instanceof OutOfTime ? null : nullIfRefused(error),
      );
  const [own = null, toast = null] = tails ?? [];
  if (own !== null && toast !== null) return { ...space, emptyTailBytes: own + toast };
  // The sample gives only the sum of the two tails. Neither can exceed its file's bloat.
  const toastBloatBytes = toastBytes - (space.toastRebuiltBytes ?? 0);
  const ownBloatBytes = sizeBytes - (space.rebuiltBytes ?? 0) - toastBloatBytes;
  const mostBytes = (own ?? Math.max(0, ownBloatBytes)) + (toast ?? Math.max(0, toastBloatBytes));
  return {
    ...space,
    emptyTailBytes: Math.min(emptyTailBytes, mostBytes),
    caveat: caveat ? `${caveat} ${UNCONFIRMED}` : UNCONFIRMED,
  };
}
