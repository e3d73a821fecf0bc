import { Timer } from "lucide-react";
import { Fragment, type ReactNode } from "react";
import { type Server, scannedInstead } from "@/server/fleet/model/server.ts";
import { Link, TextLink } from "../ui/link.tsx";

const MOST_LINKS = 3;

/** Leads from the fleet to the Streaming pages that are most likely to have an answer. */
export function StreamingLinks({ servers }: { servers: Server[] }): ReactNode {
  const measured = servers.filter((server) => server.measuredAt && !scannedInstead(server));
  const streaming = measured.filter(({ report }) => report?.canStream);
  // Where no server can stream, their pages say why.
  const offered = streaming.length > 0 ? streaming : measured;
  const isScheduled = ({ timingSchedule }: Server): number => Number(timingSchedule !== null);
  const linked = offered.toSorted((a, b) => isScheduled(b) - isScheduled(a)).slice(0, MOST_LINKS);
  const places = linked.map(({ id, name }) => (
    <Link key={id} className="link" href={`/servers/${id}/streaming`} aria-label={`Streaming on ${name}`}>
      {name}
    </Link>
  ));
  const choices = offered.length > linked.length ? [...places, "any other server"] : places;
  return (
    <nav aria-label="Streaming" className="wrap-anywhere flex gap-2 text-sm">
      <Timer className="mt-0.5 size-4 shrink-0 text-muted" aria-hidden />
      <p>
        <span className="font-medium">What does the streaming patch gain?</span> See the{" "}
        {choices.length === 0 ? <TextLink href="/lab">lab</TextLink> : "Streaming tab of "}
        {choices.map((choice, at) => (
          <Fragment key={linked[at]?.id ?? "others"}>
            {at > 0 && (at === choices.length - 1 ? " or " : ", ")}
            {choice}
          </Fragment>
        ))}
        .
      </p>
    </nav>
  );
}
