import { Timer } from "lucide-react";
import { Fragment, type ReactNode } from "react";
import { type Server, scannedInstead } from "@/server/fleet/model/server.ts";
import { TextLink } from "../ui/link.tsx";

const MOST_LINKS = 4;

/** Leads from the fleet to the Streaming pages that are most likely to have an answer. */
export function StreamingLinks({ servers }: { servers: Server[] }): ReactNode {
  const rank = ({ report, timingSchedule }: Server): number =>
    (report?.canStream ? 2 : 0) + (timingSchedule ? 1 : 0);
  const scanned = servers.filter((server) => !scannedInstead(server));
  const linked = scanned.toSorted((a, b) => rank(b) - rank(a)).slice(0, MOST_LINKS);
  return (
    <nav aria-label="Streaming" className="wrap-anywhere flex gap-2 text-sm">
      <Timer className="mt-0.5 size-4 shrink-0 text-muted" aria-hidden />
      <p>
        <span className="font-medium">What do streaming reads gain?</span> See{" "}
        {linked.map(({ id, name }, position) => (
          <Fragment key={id}>
            {position > 0 && ", "}
            <TextLink href={`/servers/${id}/streaming`}>streaming on {name}</TextLink>
          </Fragment>
        ))}
        {scanned.length > linked.length && ", or any other server's Streaming tab"}.
      </p>
    </nav>
  );
}
