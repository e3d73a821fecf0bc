import type { SearchSetting } from "../../catalog/model/access-methods.ts";
import type { CatalogIndex } from "../../catalog/model/listing.ts";
import { type Recall, searchSettingOf } from "../../catalog/model/recall.ts";
import { OWN_SCAN_MULTIPLE, type OwnScanLedger } from "../../catalog/own-scans.ts";
import { isStatementError, nullIfRefused } from "../../platform/connections/session.ts";
import { formatBytes, formatCounted } from "../../platform/format/quantities.ts";
import type { Skip } from "../../runs/model.ts";
import { readSampleTables } from "../rows/describe.ts";
import { PASSING_ERRORS } from "../rows/sample.ts";
import { Curve, isShortfall, searchPlan } from "./curve.ts";
import { describeVectorIndex } from "./describe.ts";
import { drawQueries, searchExactly, TooFewRows } from "./exact.ts";
import { countQuery } from "./queries.ts";
import { OutOfPages, Searcher, type Searching, Unmeasurable } from "./searcher.ts";

export interface RecallOptions {
  /** What the application searches with. Null takes the database's own value. */
  applicationSetting: number | null;
  /** Without one, the searches are rounded up to a number by which a dashboard knows them. */
  ledger?: { ownScans: OwnScanLedger; databaseOid: number };
  progressed?(fraction: number): Promise<void>;
}

export const ONLY_VECTOR_INDEXES = "Only HNSW and IVFFlat indexes have a recall.";
const CHANGED: Skip = {
  kind: "error",
  reason: "The table or one of its indexes changed during the measurement.",
};
const UNTRUSTED = "The index uses another role's function, which would run with this role's rights.";
const OUT_OF_PAGES: Skip = {
  kind: "postponed",
  reason: "The run's page budget was spent before recall could be measured.",
};
/** The guard before each statement fails by dividing by zero. */
const GUARD_FAILED = "22012";

export function isSkip(result: Recall | Skip): result is Skip {
  return "reason" in result;
}

/** An index that is all but empty has no recall, and that is no gap in what was checked. */
export function hasNothingToFind({ reason }: Skip): boolean {
  return reason === new TooFewRows().message;
}

/** Part of a table would not give the true nearest rows, so it is read whole or not at all. */
function checkBudget({ runBudget, capabilities }: Searching, searcher: Searcher, pagesToCome: number): void {
  const needed = Math.ceil(pagesToCome) + 1;
  if (needed <= runBudget.pagesLeft) return;
  const pages = needed + searcher.cost.pagesVisited;
  if (pages <= runBudget.pagesPerRun) throw new OutOfPages();
  const [size, limit] = [pages, runBudget.pagesPerRun].map((count) =>
    formatBytes(count * capabilities.blockBytes),
  );
  throw new Unmeasurable(
    `Measuring recall reads the whole table and searches the index, at least ${size} (${formatCounted(pages, "page")}), and a run may read ${limit}. Raise the budget to measure it.`,
  );
}

/** Repeats the cheapest search until the index's scans are a whole multiple. */
async function roundScans(searcher: Searcher, { rows, points }: Curve, setting: number): Promise<void> {
  const { scanCount = 0 } = searcher.ownUsage.get(searcher.index.oid) ?? {};
  const lacking = (OWN_SCAN_MULTIPLE - (scanCount % OWN_SCAN_MULTIPLE)) % OWN_SCAN_MULTIPLE;
  const [row] = rows;
  if (!row || lacking === 0) return;
  const query = countQuery(searcher, Array(lacking).fill(row), 1);
  await searcher.searchAgain(query, Math.min(setting, ...points.keys())).catch(nullIfRefused);
}

async function compare(
  context: Searching,
  searcher: Searcher,
  listed: CatalogIndex,
  searchSetting: SearchSetting,
  { applicationSetting, ledger, progressed = async () => undefined }: RecallOptions,
  beforeSearches: () => Promise<void>,
): Promise<Recall> {
  const { table, index } = searcher;
  const { databaseSetting, isSetForDatabase, quotedDatabase } = index;
  const setting = applicationSetting ?? databaseSetting;
  const plan = searchPlan(listed, searchSetting);
  checkBudget(context, searcher, table.pages);
  const draw = await drawQueries(searcher);
  const searchPages = draw.rows.length * plan.pagesPerSearch(setting, index.pages);
  checkBudget(context, searcher, searcher.pagesOf([...draw.planned, [index.oid, searchPages]]));
  // An index that the planner passes over is not worth a scan of the table.
  await searcher.confirmSearch(countQuery(searcher, draw.rows, 1), setting);
  const truth = await searchExactly(searcher, draw, (fraction) => progressed(fraction / 2));

  await beforeSearches();
  const curve = new Curve(searcher, plan, draw, truth);
  const finish = async (): Promise<void> => (ledger ? undefined : roundScans(searcher, curve, setting));
  const point = await curve.measure(setting).catch(async (error: unknown) => {
    if (isShortfall(error)) await finish();
    throw error;
  });
  const queryCount = curve.rows.length;
  await curve.extend([setting, databaseSetting], (fraction) => progressed((1 + fraction) / 2));
  const listSizeRatio = await curve.listSizeRatio();
  await finish();
  return {
    ...{ measuredAt: new Date().toISOString(), settingName: searchSetting.name, ...point },
    ...{
      databaseSetting,
      isSetForDatabase,
      quotedDatabase,
      queryCount,
      rowCount: truth.rowCount,
      olderRowCount: truth.olderRowCount,
      listSizeRatio,
    },
    tableBytes: table.pages * context.capabilities.blockBytes,
    curve: [...curve.points.values()].sort((a, b) => a.setting - b.setting),
    ...searcher.cost,
  };
}

/** The searches are written down first, so that a crash cannot pass them off as use. */
async function compareOnRecord(
  context: Searching,
  searcher: Searcher,
  listed: CatalogIndex,
  searchSetting: SearchSetting,
  options: RecallOptions,
): Promise<Recall> {
  const { ledger } = options;
  const { table, index, ownUsage } = searcher;
  const { schema } = listed;
  let isAnnounced = false;
  try {
    return await compare(context, searcher, listed, searchSetting, options, async () => {
      if (!ledger || table.mayHideScans) return;
      await ledger.ownScans.announce(ledger.databaseOid, [{ schema, name: index.name }]);
      isAnnounced = true;
    });
  } finally {
    const made = [
      ...[index, ...table.indexes].map(({ oid, name }) => ({ oid, schema, name })),
      ...(table.toast?.indexes ?? []).map(({ oid, name }) => ({ oid, schema: "pg_toast", name })),
    ].flatMap(({ oid, ...named }) => {
      const counts = ownUsage.get(oid) ?? { scanCount: 0, entriesRead: 0 };
      const isFinished = oid === index.oid && isAnnounced && searcher.isUsageComplete;
      return isFinished || counts.scanCount > 0 ? { ...named, ...counts, isFinished } : [];
    });
    if (made.length > 0) await ledger?.ownScans.finish(ledger.databaseOid, made);
  }
}

async function attempt(
  context: Searching,
  listed: CatalogIndex,
  options: RecallOptions,
): Promise<Recall | Skip> {
  const { session, capabilities, runBudget } = context;
  const { tableOid } = listed.structure;
  const searchSetting = searchSettingOf(listed);
  if (!searchSetting) throw new Unmeasurable(ONLY_VECTOR_INDEXES);
  if (!listed.isValid) throw new Unmeasurable("An invalid index is never searched.");
  runBudget.begin();
  const table = (await readSampleTables(session, capabilities, [tableOid])).get(tableOid);
  if (table?.refusal) throw new Unmeasurable(table.refusal);
  const index = table && (await describeVectorIndex(session, capabilities, table, listed.oid, searchSetting));
  if (!table || !index) return CHANGED;
  if (!index.isTrusted) throw new Unmeasurable(UNTRUSTED);
  const searcher = new Searcher(context, table, index, searchSetting);
  return compareOnRecord(context, searcher, listed, searchSetting, options);
}

/**
 * Compares searches through a vector index with exact ones, or says why it cannot. It throws if a lock or a time
 * limit gets in the way, and never an error that could quote a value.
 */
export async function measureRecall(
  context: Searching,
  index: CatalogIndex,
  options: RecallOptions,
): Promise<Recall | Skip> {
  try {
    return await attempt(context, index, options);
  } catch (error) {
    if (error instanceof Unmeasurable) return { kind: "limit", reason: error.message };
    if (error instanceof OutOfPages) return OUT_OF_PAGES;
    if (!isStatementError(error) || PASSING_ERRORS.includes(error.code ?? "")) throw error;
    if (error.code === GUARD_FAILED) return CHANGED;
    return { kind: "error", reason: `Recall could not be measured: SQLSTATE ${error.code}.` };
  }
}
