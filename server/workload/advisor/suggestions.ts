import type { Listing } from "../../catalog/model/listing.ts";
import type { IndexedTable, NewIndex } from "../../catalog/model/new-index.ts";
import type { HelpedStatement, WriteCost } from "../../catalog/model/suggestion.ts";
import { describeIndexes } from "../../catalog/queries/files.ts";
import { writeNewIndex } from "../../findings/actions/new-index.ts";
import { present } from "../../findings/rules/subject.ts";
import { nameReader } from "../../platform/connections/names.ts";
import { formatCount, formatCounted, formatNames } from "../../platform/format/quantities.ts";
import { groupBy } from "../../platform/model/grouping.ts";
import { sumOf } from "../../platform/model/sums.ts";
import { keySql } from "../candidates/make-candidate.ts";
import type { Candidate, SampledSize } from "../candidates/model.ts";
import type { ExistingIndex } from "../facts/model.ts";
import type { Suggestion, Workload } from "../model.ts";
import type { Confirmation } from "./confirm.ts";
import type { AdviceContext } from "./context.ts";
import type { StatementModel } from "./cost/statement.ts";
import { readPartitions } from "./queries.ts";
import { type Effect, helpedBy, type Selection, type StatementChange } from "./selection.ts";
import { NOTICED_SPEED_UP, speedUpOf } from "./worth.ts";

// Words the chosen candidates as suggestions.

export interface Choice {
  selection: Selection;
  sizes: Map<Candidate, SampledSize>;
  confirmations: Map<Candidate, Confirmation>;
}

/** For a visit to a cached page, as `writeLoad` counts them. */
const MS_PER_WRITE_PAGE = 0.001;

const rounded = (value: number, digits = 3): number => Number(value.toFixed(digits));

function toHelped(model: StatementModel, selection: Selection): HelpedStatement {
  const { statement, measured } = model;
  const predicted = selection.predict(model);
  const savedPages = model.pages - predicted.pages;
  return {
    ...{ queryId: statement.queryId, calls: statement.calls },
    ...{ msPerCall: rounded(measured.ms), blocksPerCall: rounded(measured.pages, 1) },
    predictedMsPerCall: rounded(predicted.ms),
    predictedBlocksPerCall: rounded(measured.pages - savedPages, 1),
    savedPercent: rounded(Math.max(0, (100 * savedPages) / Math.max(1, measured.pages)), 1),
  };
}

function writeCostOf({ table }: Candidate, { writesBefore, writesAfter }: Effect): WriteCost {
  if (!table.writes && writesAfter.indexedRows === 0)
    return { addedEntries: null, endedHotUpdates: null, addedMs: null };
  return {
    addedEntries: Math.round(writesAfter.indexedRows),
    endedHotUpdates: Math.round(writesBefore.hotUpdates - writesAfter.hotUpdates),
    addedMs: rounded(Math.max(0, writesAfter.pages - writesBefore.pages) * MS_PER_WRITE_PAGE),
  };
}

function cautionsOf(candidate: Candidate, effect: Effect, confirmation?: Confirmation): string[] {
  const { changes, writesBefore, writesAfter } = effect;
  const harmed = changes.filter(
    (change) => speedUpOf(change) < 1 / NOTICED_SPEED_UP && change.after.pages > change.model.pages + 10,
  );
  const ids = harmed.map(({ model }) => model.statement.queryId);
  const endedCount = Math.round(writesBefore.hotUpdates - writesAfter.hotUpdates);
  return present(
    ...candidate.assumptions,
    harmed.length > 0 &&
      `The planner may also choose it for ${formatCounted(harmed.length, "statement")} that would then touch more pages (queryid ${formatNames(ids, 3)}). That is allowed for in the choice.`,
    endedCount > 0 &&
      `Updates change a column of this index. About ${formatCount(endedCount)} of them would no longer have been HOT, and each such update writes to every index of the table.`,
    writesAfter.hasUnseenUpdates &&
      "The table is updated by statements that pg_stat_statements does not show. If they change a column of this index, it ends their HOT updates.",
    confirmation === "unused" &&
      "With HypoPG, the generic plans do not use it. Plans for the real constants are expected to.",
  );
}

/** Where every statement that it helps fixes the first keys, their order is free. */
function unorderedKeyCount({ keys, table }: Candidate, helped: StatementChange[]): number {
  const accesses = helped.flatMap(({ model }) => model.accesses.filter((access) => access.table === table));
  const count = keys.findIndex(
    ({ value }) =>
      !accesses.every(({ conditions }) =>
        conditions.some((one) => one.value === value && one.kind === "equal"),
      ),
  );
  return count < 0 ? keys.length : count;
}

/** Gives each candidate's definition, with its table's partitions and the indexes that it replaces. */
async function readNewIndexes(
  { session, capabilities, listing }: AdviceContext,
  candidates: Candidate[],
): Promise<(candidate: Candidate) => NewIndex> {
  const tables = new Map(listing.tables.map((table) => [table.oid, table]));
  const partitioned = listing.tables.flatMap(({ oid, isPartitioned }) => (isPartitioned ? oid : []));
  const partitions = groupBy(await readPartitions(session, partitioned), ({ parentOid }) => parentOid);
  const oids = candidates.flatMap(({ replaces }) => replaces.map(({ catalog }) => catalog.oid));
  const files = await describeIndexes(session, nameReader(session, capabilities.encoding), oids);
  const treeOf = ({ oid, quotedName }: { oid: number; quotedName: string }): IndexedTable => {
    const below = (partitions.get(oid) ?? []).flatMap((partition) => tables.get(partition.oid) ?? []);
    return tables.get(oid)?.isPartitioned ? { quotedName, partitions: below.map(treeOf) } : { quotedName };
  };
  const dropped = new Set<ExistingIndex>();
  return ({ table, accessMethod, keys, included, predicate, replaces }) => ({
    ...{ table: treeOf(table), accessMethod, keys: keys.map(keySql) },
    ...{ included: included.map(({ sql }) => sql), predicate: predicate?.sql ?? null },
    replaces: replaces.flatMap((index) => {
      const { oid, structure } = index.catalog;
      const definition = files.get(oid)?.definition;
      // Two suggestions can both cover an index, and only the first drops it.
      if (!definition || dropped.has(index)) return [];
      dropped.add(index);
      return { oid, quotedName: structure.quotedName, definition, structure };
    }),
  });
}

export function takenNamesOf({ tables, indexes }: Listing): Set<string> {
  return new Set(
    [...tables, ...indexes.map(({ structure }) => structure)].map(({ quotedName }) => quotedName),
  );
}

export async function toSuggestions(
  context: AdviceContext,
  workload: Workload,
  { selection, sizes, confirmations }: Choice,
): Promise<Suggestion[]> {
  const chosen = selection.candidates.map((candidate) => {
    const effect = selection.effectOfChosen(candidate);
    return { candidate, effect, helped: helpedBy(effect) };
  });
  if (chosen.length === 0) return [];
  // A statement that several indexes help has its saving shared out among them.
  const byModel = groupBy(
    chosen.flatMap(({ helped }) => helped),
    ({ model }) => model,
  );
  const lossOf = ({ before, after }: StatementChange): number => before.pages - after.pages;
  const savingOf = (change: StatementChange): { ms: number; pages: number } => {
    const { model, after } = change;
    const calls = (model.statement.calls * lossOf(change)) / sumOf(byModel.get(model) ?? [], lossOf);
    return {
      ms: calls * Math.max(0, model.measured.ms - after.ms),
      pages: calls * Math.max(0, model.pages - after.pages),
    };
  };
  const ranked = chosen
    .map((one) => ({ ...one, savedMs: sumOf(one.helped, (change) => savingOf(change).ms) }))
    .sort((a, b) => b.savedMs - a.savedMs);

  const takenNames = takenNamesOf(context.listing);
  const totalMs = sumOf(workload.statements, (statement) => statement.totalMs);
  const newIndexOf = await readNewIndexes(context, selection.candidates);
  return ranked.map(({ candidate, effect, helped, savedMs }): Suggestion => {
    const { table } = candidate;
    const index = newIndexOf(candidate);
    const { quotedName, parts, actions } = writeNewIndex(index, takenNames);
    for (const part of parts) takenNames.add(part.quotedName);
    const confirmation = confirmations.get(candidate);
    return {
      ...{ schema: table.schema, table: table.name, tableOid: table.oid, quotedName, index, actions },
      unorderedKeyCount: unorderedKeyCount(candidate, helped),
      sizeBytes: Math.round(candidate.sizeBytes),
      sizeSource: sizes.get(candidate)?.source === "rows" ? "rows" : "estimate",
      benefit: {
        basis: confirmation === "used" ? "hypopg" : "estimate",
        savedMs: rounded(savedMs),
        savedBlocks: Math.round(sumOf(helped, (change) => savingOf(change).pages)),
        workloadPercent: rounded((100 * savedMs) / Math.max(savedMs, totalMs, 0.001)),
      },
      writeCost: writeCostOf(candidate, effect),
      statements: helped
        .toSorted((a, b) => savingOf(b).ms - savingOf(a).ms)
        .map(({ model }) => toHelped(model, selection)),
      cautions: cautionsOf(candidate, effect, confirmation),
    };
  });
}
