import type { ReactNode } from "react";
import { TextLink } from "@/components/ui/link.tsx";
import { formatGapExamples, summariseLimits } from "@/server/findings/format.ts";
import { blindSpots, type Gap } from "@/server/findings/model.ts";
import { formatCount } from "@/server/platform/format/quantities.ts";
import { Fold } from "../ui/fold.tsx";
import { Notice } from "../ui/notice.tsx";

const MOST_BLIND_SPOTS = 5;

interface GapsProps {
  gaps: Gap[];
  /** For a page that is not about one server. */
  linksServers?: boolean;
}

export function GapList({ gaps, linksServers }: GapsProps): ReactNode {
  return (
    <ul className="wrap-anywhere flex max-w-4xl flex-col gap-1 text-sm">
      {gaps.map((gap) => (
        <li key={`${gap.serverId} ${gap.subject} ${gap.reason}`}>
          {linksServers && gap.serverId !== null ? (
            <TextLink href={`/servers/${gap.serverId}`}>{gap.subject}</TextLink>
          ) : (
            <span className="font-medium">{gap.subject}</span>
          )}
          {formatGapExamples(gap)}: {gap.reason}
        </li>
      ))}
    </ul>
  );
}

/** Nothing if all that Leafwatch checks could be checked. */
export function BlindSpots({ gaps, linksServers }: GapsProps): ReactNode {
  const unseen = blindSpots(gaps);
  if (unseen.length === 0) return null;
  const rest = unseen.slice(MOST_BLIND_SPOTS);
  return (
    <Notice tone="warning" title="Could not be checked">
      <GapList gaps={unseen.slice(0, MOST_BLIND_SPOTS)} linksServers={linksServers} />
      {rest.length > 0 && (
        <Fold label={`${formatCount(rest.length)} more`}>
          <GapList gaps={rest} linksServers={linksServers} />
        </Fold>
      )}
    </Notice>
  );
}

/** What is not checked as a rule. It is no warning, so it takes one quiet line. */
export function KnownLimits({ gaps }: Pick<GapsProps, "gaps">): ReactNode {
  const limits = gaps.filter(({ isBlindSpot }) => !isBlindSpot);
  if (limits.length === 0) return <p className="text-muted text-sm">{summariseLimits(gaps)}</p>;
  return (
    <Fold label={summariseLimits(gaps)}>
      <GapList gaps={limits} />
    </Fold>
  );
}
