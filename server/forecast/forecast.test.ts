import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { type ForecastInput, forecastIndex } from "./forecast.ts";
import { thresholdPercentFor } from "./model.ts";
import type { ForecastMeasurement } from "./samples.ts";

const START_MS = Date.parse("2026-01-01T00:00:00Z");
const HOUR_MS = 3_600_000;
const DAY_MS = 24 * HOUR_MS;
const MB = 1024 * 1024;
const SEEDED = { seed: 5, numRuns: 150 };

const time = (hour: number) => new Date(START_MS + Math.round(hour * HOUR_MS)).toISOString();
const hourOf = (at: string | null | undefined) => (Date.parse(at ?? "") - START_MS) / HOUR_MS;
const range = (count: number, first = 0) => Array.from({ length: count }, (_, at) => first + at);

type Megabytes = (hour: number) => [size: number, needed: number];

function history(hours: number | number[], at: Megabytes, more: Partial<ForecastMeasurement> = {}) {
  return (typeof hours === "number" ? range(hours) : hours).map((hour): ForecastMeasurement => {
    const [size, needed] = at(hour);
    const bytes = { sizeBytes: size * MB, rebuiltBytes: needed * MB, rebuiltMarginBytes: 0, deadRowBytes: 0 };
    return { measuredAt: time(hour), source: "exact", ...bytes, ...more };
  });
}

function forecast(points: ForecastMeasurement[], more: Partial<ForecastInput> = {}) {
  const defaults = { rebuiltAt: [], unchangedAt: null, thresholdPercent: 40, thresholdBytes: 10 * MB };
  return forecastIndex({ points, ...defaults, ...more });
}

/** Uniform from −1 to 1, by seed and hour. */
function noise(seed: number): (hour: number) => number {
  const values = fc.sample(fc.noBias(fc.integer({ min: -1000, max: 1000 })), { seed, numRuns: 400 });
  return (hour) => (values[hour] ?? 0) / 1000;
}

/** Passes 40% at hour 200. */
const decay: Megabytes = (hour) => [300 + hour, 300];
const flat: Megabytes = () => [125, 100];

describe("too little history", () => {
  test("says what is missing", () => {
    expect(forecast([])).toMatchObject({
      shape: "unknown",
      since: null,
      isAboveThreshold: null,
      growth: null,
    });
    expect(forecast(history(7, decay))).toMatchObject({
      shape: "unknown",
      summary: "Not enough history: 7 measurements, and a forecast needs 8.",
      projection: [],
      isAboveThreshold: false,
    });
    expect(forecast(history(50, flat, { rebuiltBytes: null })).summary).toMatch(/no measurement says/);
    expect(forecast(history([...range(20).map((at) => at / 60), 500], flat)).summary).toMatch(/too bunched/);
  });

  test("a rebuild starts the history again", () => {
    expect(forecast(history(100, decay), { rebuiltAt: [time(97)] })).toMatchObject({
      since: time(97),
      summary: expect.stringMatching(/3 measurements since the last rebuild/),
    });
    expect(forecast(history(100, decay), { rebuiltAt: [time(100)] }).isAboveThreshold).toBeNull();
  });

  test.for([{ source: "estimate" }, { source: "pgstattuple" }, { deadRowBytes: null }] as const)(
    "so does %o",
    (change) => {
      const points = [...history(50, flat), ...history([50, 51], flat, change)];
      expect(forecast(points).summary).toMatch(/2 measurements since the way of measuring changed/);
    },
  );

  test("a sample continues an exact history", () => {
    const points = [...history(50, flat), ...history([50], flat, { source: "sampled" })];
    expect(forecast(points)).toMatchObject({ shape: "steady", pointCount: 51 });
  });

  test("an index that is not measured again because it is idle is steady", () => {
    expect(forecast(history(1, flat), { unchangedAt: time(2) }).shape).toBe("unknown");
    const idle = forecast(history(1, flat), { unchangedAt: time(72) });
    expect(idle).toMatchObject({
      shape: "steady",
      pointCount: 1,
      summary: "Bloat has stayed at about 20% for 3 d.",
    });
    expect(idle.projection[0]?.at).toBe(time(72));
    expect(forecast(history(100, decay), { unchangedAt: time(100) }).shape).toBe("decaying");
    expect(forecast(history(100, decay), { unchangedAt: time(400) })).toMatchObject({
      shape: "settling",
      crossing: null,
    });
  });
});

describe("decay", () => {
  test.for([
    ["hourly", range(101)],
    ["with a gap", [...range(40), ...range(21, 80)]],
    ["with a gap before the last point", [...range(40), 100]],
    ["in bursts", range(10).flatMap((day) => range(10).map((minute) => 10 * day + 10 + minute / 60))],
  ] as const)("is foretold to the hour, %s", ([, hours]) => {
    const { shape, crossing } = forecast(history([...hours], decay));
    expect(shape).toBe("decaying");
    expect(Math.abs(hourOf(crossing?.at) - 200)).toBeLessThan(1);
    expect(hourOf(crossing?.earliest)).toBeLessThan(200);
    expect(hourOf(crossing?.latest)).toBeGreaterThan(200);
  });

  test("gives its crossing and the bounds in one unit, where they are of one size", () => {
    const outlook = (hours: number) => forecast(history(hours, decay)).summary.split("threshold ")[1];
    expect(outlook(151)).toBe("in about 2 d (between 1 d and 3 d).");
    expect(outlook(155)).toMatch(/^in about 46 h \(between [34]\d h and [5-7]\d h\)\.$/);
  });

  test("must pass the amount as well as the share", () => {
    expect(hourOf(forecast(history(101, decay), { thresholdBytes: 350 * MB }).crossing?.at)).toBeCloseTo(
      350,
      -0.5,
    );
    expect(forecast(history(101, decay), { thresholdBytes: 900 * MB })).toMatchObject({
      crossing: null,
      summary: "Bloat is at about 25% and keeps rising. It should not pass the threshold within 12 d.",
    });
  });

  test("of a small index meets a threshold that the amount has raised", () => {
    const small = forecast(history(101, (hour) => [3 + hour / 100, 3]));
    expect(small.summary).toMatch(/should not pass the threshold/);
    expect(small.projection.at(-1)?.wastePercent).toBeGreaterThan(40);
    expect(small.projection.at(-1)?.thresholdPercent).toBeCloseTo((100 * 10) / 13, 6);
  });

  test("is no alarm in an index that stays too small for a finding", () => {
    expect(forecast(history(101, decay), { tinyBytes: 2000 * MB }).crossing).toBeNull();
  });

  test("is not ruled out while the band reaches the threshold", () => {
    expect(forecast(history(101, decay), { thresholdBytes: 420 * MB }).summary).toMatch(
      /probably stay under the threshold for 12 d, but could pass it in as little as \d+ d/,
    );
  });

  test("has no crossing once it is past", () => {
    expect(forecast(history(201, decay))).toMatchObject({
      shape: "decaying",
      crossing: null,
      isAboveThreshold: true,
    });
  });

  test("is seen when it is slow, or the bloat is near 100%", () => {
    expect(forecast(history(400, (hour) => [125 + hour / 100, 100])).shape).toBe("decaying");
    expect(forecast(history(100, (hour) => [3000 + 20 * hour, 100])).shape).toBe("decaying");
  });

  test("of a table that drains speeds up", () => {
    const { crossing } = forecast(history(101, (hour) => [500, 500 - hour]));
    expect(Math.abs(hourOf(crossing?.at) - 200)).toBeLessThan(3);
  });

  test("in nightly steps is still decay", () => {
    expect(forecast(history(130, (hour) => [500, 500 - 30 * Math.floor(hour / 24)])).shape).toBe("decaying");
  });

  test("goes on after a mass delete", () => {
    const { shape, growth } = forecast(history(100, (hour) => [300 + hour, hour < 70 ? 300 : 150]));
    expect(shape).toBe("decaying");
    expect(Math.abs((growth?.wasteBytesPerDay ?? 0) / MB - 24)).toBeLessThan(1);
  });

  test("is found in noise, with the true crossing in its band", () => {
    const found = range(100).filter((seed) => {
      const error = noise(seed);
      const { shape, crossing } = forecast(history(100, (hour) => [300 + hour, 300 + 15 * error(hour)]));
      return shape === "decaying" && hourOf(crossing?.earliest) < 200 && !(hourOf(crossing?.latest) < 200);
    });
    expect(found.length).toBeGreaterThanOrEqual(97);
  });
});

describe("what is not decay", () => {
  test("growth", () => {
    const { shape, growth, summary } = forecast(history(100, (hour) => [125 + 5 * hour, 100 + 4 * hour]));
    expect(shape).toBe("steady");
    expect(growth?.isGrowing).toBe(true);
    expect(growth?.neededBytesPerDay).toBeCloseTo(96 * MB, 0);
    expect(growth?.wasteBytesPerDay).toBeCloseTo(24 * MB, 0);
    expect(summary).toMatch(/grows because its data does/);
    expect(forecast(history(100, decay)).growth?.isGrowing).toBe(false);
  });

  test("a rise to a plateau", () => {
    const { shape, plateauPercent } = forecast(
      history(100, (hour) => [150 - 50 * Math.exp(-hour / 25), 100]),
    );
    expect(shape).toBe("settling");
    expect(plateauPercent).toBeCloseTo(33.3, 0);
  });

  test("a mass delete, whenever it comes and if it takes a few measurements", () => {
    for (const hours of [1, 3, 6]) {
      for (const at of range(95 - hours, 5)) {
        const error = noise(at);
        const done = (hour: number) => Math.min(Math.max((hour - at + 1) / hours, 0), 1);
        const result = forecast(
          history(100, (hour) => [100, (90 - 55 * done(hour)) * (1 + error(hour) / 100)]),
        );
        expect(result.shape, `from hour ${at}, for ${hours}`).toBe("steady");
        expect(Math.abs((result.plateauPercent ?? 0) - 65)).toBeLessThan(3);
      }
    }
  });

  test("space that fills again", () => {
    const { shape, summary, projection } = forecast(
      history(100, (hour) => [500, hour < 10 ? 480 : 100 + hour]),
    );
    expect(shape).toBe("settling");
    expect(summary).toMatch(/falling from about 60%/);
    expect(projection[12]?.wastePercent).toBeCloseTo(40.4, 0);
  });

  test("the saw-tooth of VACUUM, at any phase", () => {
    for (const hours of range(150, 50)) {
      const result = forecast(history(hours, (hour) => [130, 100 + ((hour + 7) % 24)]));
      expect(result, `${hours} hours`).toMatchObject({ shape: "steady", crossing: null });
    }
  });

  test("one wild measurement", () => {
    for (const at of range(59, 1)) {
      expect(forecast(history(60, (hour) => [125, hour === at ? 10 : 100])).shape, `hour ${at}`).toBe(
        "steady",
      );
    }
  });

  test.for([8, 12, 30, 400])("noise within the margin, over %i measurements", (count) => {
    const shapes = range(100).map((seed) => {
      const error = noise(seed);
      const sampled = { source: "sampled", rebuiltMarginBytes: 4 * MB } as const;
      return forecast(history(count, (hour) => [125, 100 + 4 * error(hour)], sampled)).shape;
    });
    expect(shapes.filter((shape) => shape !== "steady")).toEqual([]);
  });

  test("estimates that catch up at each ANALYZE, which are named as estimates", () => {
    const stale: Megabytes = (hour) => [1000 + hour, 1000 + hour - (hour % 50)];
    const result = forecast(history(195, stale, { source: "estimate", rebuiltMarginBytes: 150 * MB }));
    expect(result.shape).toBe("steady");
    expect(result.summary).toMatch(/catalog estimates/);
    expect(result.projection[0]?.highPercent).toBeGreaterThan(10);
  });
});

describe("the next rebuild", () => {
  /** Passes 40% `lifeHours` after each rebuild. */
  function cycles(lifeHours: number, cycleHours: number, hours: number) {
    const points = history(hours, (hour) => [300 + (200 * (hour % cycleHours)) / lifeHours, 300]);
    return {
      points,
      rebuiltAt: range(Math.floor((hours - 1) / cycleHours), 1).map((at) => time(at * cycleHours)),
    };
  }

  test("is unknown without an earlier one, or without measurements after it", () => {
    const unknown = { lastsMs: null, lastsAtLeastMs: null, willLast: null };
    expect(forecast(history(100, decay)).rebuild).toMatchObject({ ...unknown, earlierRebuilds: 0 });
    expect(forecast(history(100, decay), { rebuiltAt: [time(100)] }).rebuild).toMatchObject({
      ...unknown,
      earlierRebuilds: 1,
    });
  });

  test.for([
    [30, false],
    [240, true],
  ] as const)("lasts as the earlier ones did: %i hours", ([life, willLast]) => {
    const { points, rebuiltAt } = cycles(life, 300, 910);
    expect(forecast(points, { rebuiltAt }).rebuild).toMatchObject({
      earlierRebuilds: 3,
      lastsMs: life * HOUR_MS,
      willLast,
    });
  });

  test("has only a lower bound while the bloat has not come back", () => {
    const mended = (hours: number) =>
      forecast(
        history(hours, (hour) => [hour < 10 ? 300 : 100, 100]),
        { rebuiltAt: [time(10)] },
      ).rebuild;
    expect(mended(35)).toMatchObject({ lastsMs: null, lastsAtLeastMs: DAY_MS, willLast: null });
    expect(mended(251)).toMatchObject({ lastsMs: null, lastsAtLeastMs: 10 * DAY_MS, willLast: true });
  });

  test("is judged afresh once the cause is gone", () => {
    const { points, rebuiltAt } = cycles(30, 50, 151);
    const later = history(range(300, 151), () => [300, 300]);
    expect(forecast([...points, ...later], { rebuiltAt }).rebuild).toMatchObject({
      lastsMs: null,
      willLast: true,
    });
  });

  test("will not last if the bloat was back by the first look", () => {
    const { rebuild } = forecast(
      history(30, () => [200, 100]),
      { rebuiltAt: [time(10)] },
    );
    expect(rebuild).toMatchObject({ lastsMs: HOUR_MS, willLast: false });
  });

  test("will not last if the bloat soon returns to a plateau under the threshold", () => {
    const points = history(100, (hour) => [Math.min(100 + 5 * (hour % 50), 130), 100]);
    const { rebuild } = forecast(points, { rebuiltAt: [time(50)] });
    expect(rebuild.willLast).toBe(false);
    expect(rebuild.summary).toMatch(/1 earlier rebuild, bloat is back at 18% after about 4 h/);
  });
});

describe("any history", () => {
  const bytes = fc.oneof(
    { arbitrary: fc.integer({ min: 1, max: 2 ** 30 }).map((pages) => pages * 8192), weight: 20 },
    fc.constantFrom(0, null),
  );
  const wild = fc.array(fc.record({ stepMs: fc.nat(10 * DAY_MS), size: bytes, needed: bytes }), {
    maxLength: 80,
    size: "max",
  });
  const walk = fc
    .array(
      fc.tuple(fc.integer({ min: 1, max: 3 * HOUR_MS }), fc.nat(40), fc.integer({ min: -20, max: 12 })),
      { minLength: 8, maxLength: 80, size: "max" },
    )
    .map((moves) => {
      let [size, needed] = [500, 500];
      return moves.map(([stepMs, grown, added]) => {
        [size, needed] = [size + grown, Math.max(1, needed + added)];
        return { stepMs, size: size * MB, needed: needed * MB };
      });
    });
  const steps = fc.oneof(wild, walk);

  function toPoints(
    moves: { stepMs: number; size: number | null; needed: number | null }[],
    timeScale = 1,
    byteScale = 1,
  ) {
    let atMs = START_MS;
    return moves.map(({ stepMs, size, needed }): ForecastMeasurement => {
      atMs += stepMs * timeScale;
      const sizes = { sizeBytes: size && size * byteScale, rebuiltBytes: needed && needed * byteScale };
      return {
        measuredAt: new Date(atMs).toISOString(),
        source: "exact",
        ...sizes,
        rebuiltMarginBytes: null,
        deadRowBytes: 0,
      };
    });
  }

  test("gives finite, ordered figures, no further ahead than three times the history", () => {
    fc.assert(
      fc.property(steps, fc.array(fc.nat(60), { maxLength: 3 }), (moves, rebuilds) => {
        const result = forecast(toPoints(moves), { rebuiltAt: rebuilds.map(time) });
        const { plateauPercent, rebuild } = result;
        for (const figure of [plateauPercent, rebuild.lastsMs, rebuild.lastsAtLeastMs]) {
          expect(figure === null || (Number.isFinite(figure) && figure >= 0)).toBe(true);
        }
        expect(Object.values(result.growth ?? {}).every((value) => Number.isFinite(Number(value)))).toBe(
          true,
        );
        expect(result.summary + result.rebuild.summary).not.toMatch(
          /NaN|undefined|null|unknown|Infinity|-\d/,
        );
        expect(result.projection.length === 0).toBe(result.shape === "unknown");
        const now = hourOf(result.projection[0]?.at);
        for (const { at, lowPercent, wastePercent, highPercent } of result.projection) {
          expect(
            0 <= lowPercent &&
              lowPercent <= wastePercent &&
              wastePercent <= highPercent &&
              highPercent <= 100,
          ).toBe(true);
          expect(hourOf(at) - now).toBeLessThanOrEqual(3 * (now - hourOf(result.since)) + 1e-6);
        }
        if (result.crossing === null) return;
        const { earliest, at, latest } = result.crossing;
        expect(result.isAboveThreshold).toBe(false);
        expect(now <= hourOf(earliest) && earliest <= at && at <= (latest ?? at)).toBe(true);
      }),
      { ...SEEDED, numRuns: 400 },
    );
  });

  const limits = fc.record({
    thresholdPercent: fc.integer({ min: 1, max: 100 }),
    thresholdBytes: fc.nat(2000).map((megabytes) => megabytes * MB),
    tinyBytes: fc.nat(2000).map((megabytes) => megabytes * MB),
  });

  test("has one drawn threshold, which is passed just when every limit is", () => {
    const megabytes = fc.integer({ min: 1, max: 3000 }).map((count) => count * MB + 1);
    fc.assert(
      fc.property(limits, megabytes, megabytes, (given, needed, bloat) => {
        const percent = (100 * bloat) / (needed + bloat);
        fc.pre(Math.abs(percent - given.thresholdPercent) > 1e-9);
        expect(percent >= thresholdPercentFor(needed, given)).toBe(
          percent >= given.thresholdPercent &&
            bloat >= given.thresholdBytes &&
            needed + bloat >= given.tinyBytes,
        );
      }),
      { ...SEEDED, numRuns: 1000 },
    );
  });

  test("says of the threshold what its chart shows", () => {
    const smooth = fc
      .tuple(fc.nat(400), fc.nat(12), fc.integer({ min: -3, max: 6 }), fc.nat(100), fc.nat(60))
      .map(([start, decays, grows, wave, period]) =>
        history(80, (hour) => {
          const needed = 300 + grows * hour;
          return [needed + start + decays * hour + wave * (1 + Math.sin(hour / (1 + period))), needed];
        }),
      );
    const points = fc.oneof(
      smooth,
      walk.map((moves) => toPoints(moves)),
    );
    const said = new Set<string>();
    fc.assert(
      fc.property(points, limits, (points, given) => {
        const { summary, projection, crossing, isAboveThreshold } = forecast(points, given);
        const past = (line: "wastePercent" | "highPercent") =>
          projection.findIndex((point) => point[line] >= point.thresholdPercent);
        const [line, band] = [past("wastePercent"), past("highPercent")];
        const claims = {
          "should not pass": band === -1,
          "probably stay under": line === -1 && band !== -1,
          "should pass": line > 0,
          "is at the threshold": line !== -1,
          "may pass it from time to time": line !== -1,
          "already past": isAboveThreshold,
        };
        for (const [words, isShown] of Object.entries(claims).filter(([words]) => summary.includes(words))) {
          said.add(words);
          expect(isShown, summary).toBe(true);
        }
        if (line !== -1) expect(summary).toContain("threshold");
        if (crossing) {
          expect(crossing.at <= projection[line].at).toBe(true);
          expect(crossing.at >= projection[Math.max(0, line - 1)].at).toBe(true);
        }
      }),
      { ...SEEDED, numRuns: 1500 },
    );
    expect([...said]).toEqual(
      expect.arrayContaining(["should not pass", "probably stay under", "should pass", "already past"]),
    );
  });

  test("gives the same forecast on any scale of time or size", () => {
    fc.assert(
      fc.property(steps, (moves) => {
        const [plain, scaled] = [forecast(toPoints(moves)), forecast(toPoints(moves, 64, 16))];
        expect(scaled.shape).toBe(plain.shape);
        for (const [at, { wastePercent }] of plain.projection.entries()) {
          expect(scaled.projection[at]?.wastePercent).toBeCloseTo(wastePercent, 3);
        }
      }),
      SEEDED,
    );
  });

  test("owes nothing to what came before the last rebuild", () => {
    fc.assert(
      fc.property(walk, fc.nat(20), (moves, at) => {
        const points = toPoints(moves);
        const first = Math.min(at, points.length - 1);
        const { shape, projection, crossing, growth } = forecast(points.slice(first));
        const rebuiltAt = [points[first]?.measuredAt ?? ""];
        expect(forecast(points, { rebuiltAt })).toMatchObject({ shape, projection, crossing, growth });
      }),
      SEEDED,
    );
  });
});
