import { Timer } from "lucide-react";
import { Fragment, type ReactNode } from "react";
import { type Server, scannedInstead } from "@/server/fleet/model/server.ts";
import { Link, TextLink } from "../ui/link.tsx";

const MOST_LINKS = 3;

/** Leads from the fleet to the Streaming pages that are most likely to have an answer. */
export function StreamingLinks({ servers }: { servers: Server[] }): ReactNode {
  const rank = ({ report, timingSchedule }: Server): number =>
    (report?.canStream ? 2 : 0) + (timingSchedule ? 1 : 0);
  const measured = servers.filter((server) => server.measuredAt && !scannedInstead(server));
  const linked = measured.toSorted((a, b) => rank(b) - rank(a)).slice(0, MOST_LINKS);
  const places = linked.map(({ id, name }) => (
    <Link key={id} className="link" href={`/servers/${id}/streaming`} aria-label={`Streaming on ${name}`}>
      {name}
    </Link>
  ));
  const choices = measured.length > linked.length ? [...places, "any other server's Streaming tab"] : places;
  return (
    <nav aria-label="Streaming" className="wrap-anywhere flex gap-2 text-sm">
      <Timer className="mt-0.5 size-4 shrink-0 text-muted" aria-hidden />
      <p>
        <span className="font-medium">What does the streaming patch gain?</span> See it measured{" "}
        {choices.length === 0 && (
          <>
            in the <TextLink href="/lab">lab</TextLink>
          </>
        )}
        {choices.map((choice, at) => (
          <Fragment key={linked[at]?.id ?? "others"}>
            {at === 0 ? "on " : at === choices.length - 1 ? " or " : ", "}
            {choice}
          </Fragment>
        ))}
        .
      </p>
    </nav>
  );
}
