import { Problem } from "../platform/model/problem.ts";
import { hasAsynchronousIo, NEWEST_MAJOR } from "../platform/model/versions.ts";
import {
  CACHE_STATES,
  CANDIDATE_MAJORS,
  type CacheState,
  type CellPlan,
  INDEX_TYPES,
  INSERT_ORDERS,
  IO_METHODS,
  type IoMethod,
  LAB_WORKLOADS,
  type LabPreset,
  type LabRequest,
  type LabWorkload,
} from "./model.ts";
import { LAST_UNSTREAMED_COPY_MAJOR } from "./workloads/create-database.ts";
import { LAST_PLAIN_MAJOR, UNCOMBINED_KB } from "./workloads/table-scans.ts";

const M = 1_000_000;

export interface Preset {
  rounds: number;
  /** Of the B-trees and the hash index. */
  indexRows: number[];
  /** Of sequential scans, ANALYZE, pg_prewarm and the decayed index. */
  tableRows: number;
  templateRows: number;
  queueRows: number;
  /** Whole indexes are scanned with every method. These are for the other workloads. */
  ioMethods: readonly IoMethod[];
  ioCombineLimitsKb: number[];
}

const TO_256_KB = [16, 32, 64, 128, 256];

const PRESETS: Record<LabPreset, Preset> = {
  quick: {
    rounds: 6,
    indexRows: [M],
    tableRows: M,
    templateRows: M / 2,
    queueRows: M,
    ioMethods: ["worker"],
    ioCombineLimitsKb: TO_256_KB,
  },
  standard: {
    rounds: 8,
    indexRows: [M, 10 * M],
    tableRows: 10 * M,
    templateRows: 5 * M,
    queueRows: 3 * M,
    ioMethods: ["worker"],
    ioCombineLimitsKb: TO_256_KB,
  },
  full: {
    rounds: 16,
    indexRows: [M, 10 * M, 50 * M],
    tableRows: 10 * M,
    templateRows: 50 * M,
    queueRows: 3 * M,
    ioMethods: IO_METHODS,
    ioCombineLimitsKb: [...TO_256_KB, 512, 1024],
  },
};

const RANGE_TABLE_ROWS = M;
const RANGE_ENTRIES = [10, 5000];

type Axis =
  "rows" | "order" | "indexType" | "rangeEntries" | "cache" | "major" | "ioMethod" | "ioCombineLimitKb";
type Axes = { [Name in Axis]?: readonly CellPlan[Name][] };
type Draft = Omit<CellPlan, "key" | "rounds" | "workload">;
type Sides = Pick<CellPlan, "experiment" | "baseline" | "candidate">;

const NO_AXES: Pick<CellPlan, Axis> = {
  rows: 0,
  order: null,
  indexType: null,
  rangeEntries: null,
  cache: "cold",
  major: NEWEST_MAJOR,
  ioMethod: null,
  ioCombineLimitKb: null,
};

/** A 5% difference between runs of microseconds takes more rounds to see, and they cost little. */
const SHORT_RUN_FACTOR = 4;
const SHORT_RANGE_ENTRIES = 100;

const STREAMING: Sides = { experiment: "streaming", baseline: "Streaming off", candidate: "Streaming on" };
const UNBUFFERED: CacheState[] = ["cold", "os-cache"];

/** Every combination. The first axis changes slowest. */
function cross(sides: Sides, axes: Axes): Draft[] {
  return Object.entries(axes).reduce<Draft[]>(
    (drafts, [axis, values]) =>
      drafts.flatMap((draft) => [...new Set<unknown>(values)].map((value) => ({ ...draft, [axis]: value }))),
    [{ ...sides, ...NO_AXES }],
  );
}

function only<Value>(possible: readonly Value[], wanted: readonly Value[] | undefined): readonly Value[] {
  return possible.filter((value) => wanted?.includes(value) ?? true);
}

function versionSides(baselineMajor: number, major: number): Sides {
  return { experiment: "version", baseline: `PostgreSQL ${baselineMajor}`, candidate: `PostgreSQL ${major}` };
}

function tableScans(request: LabRequest): Draft[] {
  const preset = PRESETS[request.preset];
  const axes = { rows: request.rows ?? [preset.tableRows], cache: only(UNBUFFERED, request.caches) };
  const ioMethod = request.ioMethods ?? preset.ioMethods;
  const versions = only(CANDIDATE_MAJORS, request.majors).flatMap((major) =>
    cross(versionSides(LAST_PLAIN_MAJOR, major), {
      ...axes,
      major: [major],
      ...(hasAsynchronousIo(major) && { ioMethod }),
    }),
  );
  const sweep = cross(
    { experiment: "combine-limit", baseline: `${UNCOMBINED_KB} kB reads`, candidate: "" },
    {
      ...axes,
      major: only([NEWEST_MAJOR], request.majors),
      ioMethod,
      ioCombineLimitKb: (request.ioCombineLimitsKb ?? preset.ioCombineLimitsKb).toSorted((a, b) => a - b),
    },
  );
  return [
    ...versions,
    ...sweep.map((draft) => ({ ...draft, candidate: `${draft.ioCombineLimitKb} kB reads` })),
  ];
}

function rangeScans(request: LabRequest): Draft[] {
  const preset = PRESETS[request.preset];
  const cache = only(CACHE_STATES, request.caches);
  const ioMethod = request.ioMethods ?? preset.ioMethods;
  const prefetching = cross(
    { experiment: "prefetch", baseline: "Prefetching off", candidate: "Prefetching on" },
    {
      rows: request.rows ?? [RANGE_TABLE_ROWS],
      order: only(INSERT_ORDERS, request.orders),
      rangeEntries: request.rangeEntries ?? RANGE_ENTRIES,
      ...{ cache, ioMethod },
    },
  );
  const decay = cross(
    { experiment: "decay", baseline: "Decayed index", candidate: "Fresh copy" },
    {
      rows: request.rows ?? [preset.tableRows],
      order: only(["random"], request.orders),
      cache,
      ioMethod: ioMethod.slice(0, 1),
    },
  );
  return [...prefetching, ...decay];
}

function draftsOf(workload: LabWorkload, request: LabRequest): Draft[] {
  const preset = PRESETS[request.preset];
  const rows = request.rows ?? preset.indexRows;
  const cache = only(CACHE_STATES, request.caches);
  const everyMethod = only(IO_METHODS, request.ioMethods);
  const ioMethod = request.ioMethods ?? preset.ioMethods;
  switch (workload) {
    case "pgstatindex": {
      const shapes = {
        order: only(INSERT_ORDERS, request.orders),
        indexType: only(INDEX_TYPES, request.indexTypes),
      };
      return cross(STREAMING, { rows, ...shapes, cache, ioMethod: everyMethod });
    }
    case "pgstathashindex":
      return cross(STREAMING, { rows, cache, ioMethod: everyMethod });
    case "sample":
      return cross(
        { experiment: "sampling", baseline: "Exact", candidate: "Sampled" },
        {
          rows,
          order: request.orders ?? ["random"],
          indexType: request.indexTypes ?? ["primary-key"],
          cache,
          ioMethod,
        },
      );
    case "seq-scan":
    case "analyze":
    case "prewarm":
      return tableScans(request);
    case "create-database":
      return cross(versionSides(LAST_UNSTREAMED_COPY_MAJOR, NEWEST_MAJOR), {
        rows: request.rows ?? [preset.templateRows],
        cache: only(UNBUFFERED, request.caches ?? ["os-cache"]),
        major: only([NEWEST_MAJOR], request.majors),
        ioMethod,
      });
    case "range-scan":
      return rangeScans(request);
    case "planning":
      return cross(
        { experiment: "vacuum", baseline: "Dead entries", candidate: "After VACUUM" },
        {
          rows: request.rows ?? [preset.queueRows],
          cache: only(["shared-buffers"], request.caches),
          ioMethod: ioMethod.slice(0, 1),
        },
      );
  }
}

function complete(workload: LabWorkload, draft: Draft, request: LabRequest): CellPlan {
  const { experiment, indexType, rows, order, rangeEntries, cache, major, ioMethod, ioCombineLimitKb } =
    draft;
  const parts = [
    workload,
    experiment,
    indexType,
    rows,
    order,
    rangeEntries,
    cache,
    major,
    ioMethod,
    ioCombineLimitKb,
  ];
  const key = [...parts, request.selfCheck ? "self-check" : null].filter((part) => part !== null).join("/");
  const isShort = rangeEntries !== null && rangeEntries <= SHORT_RANGE_ENTRIES;
  const rounds = request.rounds ?? PRESETS[request.preset].rounds * (isShort ? SHORT_RUN_FACTOR : 1);
  const candidate = request.selfCheck ? `${draft.baseline}, again` : draft.candidate;
  return { key, workload, ...draft, candidate, rounds };
}

export function planCells(request: LabRequest): CellPlan[] {
  const plans = only(LAB_WORKLOADS, request.workloads).flatMap((workload) =>
    draftsOf(workload, request).map((draft) => complete(workload, draft, request)),
  );
  if (plans.length > 0) return plans;
  throw new Problem("invalid", "These filters leave no cell to measure.", {
    fix: "Planning is measured only from shared buffers. Table scans and CREATE DATABASE are never measured from there, and CREATE DATABASE needs PostgreSQL 18.",
  });
}
