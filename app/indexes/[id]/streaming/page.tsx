import type { ReactNode } from "react";
import { type RouteProps, read } from "@/app/backend.ts";
import { activeRunOf, IndexFrame } from "@/components/indexes/index-frame.tsx";
import { ProbeCard } from "@/components/probes/probe-card.tsx";
import { TimingCard } from "@/components/timings/timing-card.tsx";
import { readIndexPage, titleOfTab } from "../frame.ts";

export const generateMetadata = titleOfTab("Streaming");

export default async function IndexStreamingPage(props: RouteProps): Promise<ReactNode> {
  const page = await readIndexPage(props);
  const { index, query } = page;
  const [timings, probes] = await read((api) =>
    Promise.all([
      api.getTimings(index.id, query),
      // Probes are rare, so the newest are shown whatever the time range.
      api.getProbes(index.id, { maxPoints: 6 }),
    ]),
  );
  return (
    <IndexFrame page={page} tab="streaming">
      <TimingCard
        indexId={index.id}
        timings={timings}
        from={query.from}
        knownRun={activeRunOf(page, "timing")}
      />
      <ProbeCard index={index} probes={probes} knownRun={activeRunOf(page, "probe")} />
    </IndexFrame>
  );
}
