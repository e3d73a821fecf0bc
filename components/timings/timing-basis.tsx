import type { ReactNode } from "react";
import { formatCounted, formatRatioInterval } from "@/server/platform/format/quantities.ts";
import { HOUR_MS } from "@/server/platform/model/time.ts";
import { explainUncountedCalls } from "@/server/timings/format.ts";
import type { BufferState, TimingSummary, TimingTotal } from "@/server/timings/model.ts";
import { Term } from "../ui/term.tsx";
import { Age } from "../ui/time.tsx";

const PAGES_WERE: Record<BufferState, string> = {
  "outside-shared-buffers": "The pages were outside shared buffers, in the OS cache or on disk",
  mixed: "The pages were partly in shared buffers",
  "shared-buffers": "The pages were in shared buffers, where streaming has no reads to speed up",
};

/** What a comparison rests on: its pairs, their age, its interval and the cache state. */
export function TimingBasis({ of }: { of: TimingSummary | TimingTotal }): ReactNode {
  const { pairCount, firstTimedAt, lastTimedAt, interval, bufferState, ioMethod, verdict } = of;
  return (
    <>
      From {formatCounted(pairCount, "pair")} of scans, the newest <Age at={lastTimedAt} />
      {Date.parse(lastTimedAt) - Date.parse(firstTimedAt) > HOUR_MS / 6 && (
        <>
          {" "}
          and the oldest <Age at={firstTimedAt} />
        </>
      )}
      {ioMethod && `, with io_method = ${ioMethod}`}.{" "}
      {interval
        ? `The speed-up's 95% confidence interval is ${formatRatioInterval(interval)}.`
        : "A verdict needs four pairs of an index in one cache state."}{" "}
      {verdict === "slower" &&
        ioMethod === "worker" &&
        "A stream waits for I/O workers, which can be slow while the server's CPUs are busy. "}
      {explainUncountedCalls(of)} {PAGES_WERE[bufferState]}.
      <Term name="cache state" />
    </>
  );
}
