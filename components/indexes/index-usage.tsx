import type { ReactNode } from "react";
import type { Usage } from "@/server/catalog/model/usage.ts";
import { formatCount } from "@/server/platform/format/quantities.ts";
import { Card, CardBody, CardEmpty } from "../ui/card.tsx";
import { Facts } from "../ui/facts.tsx";
import { Age, Instant } from "../ui/time.tsx";

export function IndexUsage({ usage }: { usage: Usage | null }): ReactNode {
  const card = {
    title: "Usage",
    description: "By queries on each node that Leafwatch watches. Add a standby to count it too.",
  };
  if (!usage) {
    return (
      <Card {...card}>
        <CardEmpty>Unknown. The server counts index scans only while track_counts is on.</CardEmpty>
      </Card>
    );
  }
  const footer = (
    <>
      Read <Age at={usage.observedAt} />. Source: the server's counters, added up across resets.
    </>
  );
  return (
    <Card {...card} footer={footer}>
      <CardBody>
        <Facts
          narrow
          facts={[
            ["Index scans", formatCount(usage.scanCount)],
            ["Entries read", formatCount(usage.entriesRead)],
            [
              "Last seen in use",
              usage.lastUsedAt ? <Age key="used" at={usage.lastUsedAt} /> : "not while watched",
            ],
            ["Watched since", <Instant key="since" at={usage.observedSince} />],
          ]}
        />
      </CardBody>
    </Card>
  );
}
