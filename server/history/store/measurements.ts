import { createHash } from "node:crypto";
import { type Figures, type Measurement, NO_FIGURES } from "../../catalog/model/figures.ts";
import type { IndexEvent } from "../../catalog/model/listing.ts";
import type { HistoryQuery, Summarised } from "../../platform/model/series.ts";
import type { IndexEvent as EventRow, Prisma } from "../../platform/store/generated/client.ts";
import type { Queries } from "../../platform/store/store.ts";
import type { HistoryFigure, HistoryPoint } from "../model.ts";
import { readSeries } from "./read-series.ts";
import { MEASUREMENTS, type Series } from "./series.ts";

/** 48 bits, which JSON carries exactly. */
function caveatId(text: string): number {
  return createHash("sha256").update(text).digest().readUIntBE(0, 6);
}

/** Gives their ids by text. They go in by id, so that two writers cannot wait for each other. */
export async function saveCaveats(
  tx: Queries,
  texts: (string | null)[],
): Promise<Map<string | null, number>> {
  const rows = [...new Set(texts)].flatMap((text) => (text === null ? [] : { id: caveatId(text), text }));
  if (rows.length > 0)
    await tx.caveat.createMany({ data: rows.sort((a, b) => a.id - b.id), skipDuplicates: true });
  return new Map(rows.map(({ id, text }) => [text, id]));
}

type Row = Figures & Record<"caveatId" | "runId" | "indexId" | "method", number>;

export function timeRange({ from, to }: HistoryQuery): { gte?: string; lte?: string } {
  return { gte: from, lte: to };
}

async function read<Figure extends string>(
  db: Queries,
  series: Series<Figure>,
  indexId: number,
  query: HistoryQuery,
): Promise<(Measurement & Summarised<Figure>)[]> {
  const points = await readSeries<Row, Figure>(db, series, indexId, query);
  const ids = [...new Set(points.flatMap(({ row }) => row.caveatId ?? []))];
  const caveats = ids.length > 0 ? await db.caveat.findMany({ where: { id: { in: ids } } }) : [];
  const texts = new Map<number | undefined, string>(caveats.map(({ id, text }) => [Number(id), text]));
  const blank = { ...NO_FIGURES, measuredAt: "", summary: null };
  // Figure by figure, which is twice as fast as a rest and a spread of so many.
  return points.map(({ at, summary, row }) => {
    const point: Measurement & Summarised<Figure> = { ...blank };
    for (const name in row) if (name in blank) Reflect.set(point, name, row[name as keyof Row]);
    return Object.assign(point, { caveat: texts.get(row.caveatId) ?? null, measuredAt: at, summary });
  });
}

export function readHistory(
  db: Queries,
  indexId: number,
  query: HistoryQuery,
): Promise<Omit<HistoryPoint, "startsSegment">[]> {
  return read<HistoryFigure>(db, MEASUREMENTS, indexId, query);
}

/** The same points, without the work of finding their extremes. */
export function readMeasurements(db: Queries, indexId: number, query: HistoryQuery): Promise<Measurement[]> {
  return read(db, { ...MEASUREMENTS, figures: {} }, indexId, query);
}

/** Vacuums are counted apart, or a busy table's would crowd out its rebuilds. */
export async function readEvents(db: Queries, indexId: number, query: HistoryQuery): Promise<IndexEvent[]> {
  const newest = (kind: Prisma.IndexEventWhereInput["kind"]): Promise<EventRow[]> =>
    db.indexEvent.findMany({
      where: { indexId, kind, at: timeRange(query) },
      orderBy: [{ at: "desc" }, { id: "desc" }],
      take: query.maxPoints,
    });
  const rows = [...(await newest({ not: "vacuumed" })), ...(await newest("vacuumed"))];
  return rows
    .sort((a, b) => a.at.getTime() - b.at.getTime() || Number(a.id - b.id))
    .map(({ kind, at, detail }) => ({ kind, at: at.toISOString(), detail }));
}

/** Oldest first. */
export async function readRebuildTimes(
  db: Queries,
  indexId: number,
  most: number,
  since: string | undefined,
): Promise<string[]> {
  const rows = await db.indexEvent.findMany({
    where: { indexId, kind: "rebuilt", at: { gt: since } },
    orderBy: { at: "desc" },
    take: most,
  });
  return rows.reverse().map(({ at }) => at.toISOString());
}
