import clsx from "clsx";
import type { ReactNode } from "react";
import { formatSchedule } from "@/server/platform/format/times.ts";
import { Needs } from "../accounts/access.tsx";
import { ButtonLink } from "../ui/button.tsx";
import { PANEL } from "../ui/card.tsx";
import { TextLink } from "../ui/link.tsx";
import { Age } from "../ui/time.tsx";
import { describeCoverage } from "./coverage-words.ts";
import { integrityHref, type NodeCoverage } from "./integrity-view.ts";

/** For a server's main page. `nodes` starts with its own, and another speaks only if that has all the checks. */
export function CoverageLine({ nodes }: { nodes: [NodeCoverage, ...NodeCoverage[]] }): ReactNode {
  const [own] = nodes;
  const { server, coverage } = nodes.find((node) => node.coverage.lastCheckedAt) ?? own;
  const scheduled = nodes.find((node) => node.server.integritySchedule)?.server;
  const onNode = (node: typeof server): string => (node === own.server ? "" : ` on ${node.name}`);
  return (
    <section
      aria-label="Integrity"
      className={clsx(PANEL, "flex flex-wrap items-center gap-x-6 gap-y-2 px-4 py-3")}
    >
      <div className="min-w-0 max-md:basis-full md:basis-60">
        <h2 className="font-semibold">Integrity</h2>
        <p className="wrap-anywhere text-muted text-sm first-letter:uppercase">
          {scheduled?.integritySchedule
            ? `${formatSchedule(scheduled.integritySchedule)}${onNode(scheduled)}${scheduled.paused ? ", paused" : ""}`
            : "Checked only on request"}
        </p>
      </div>
      <p className="wrap-anywhere min-w-0 grow basis-64 text-sm">
        {server !== own.server && `On ${server.name}: `}
        <TextLink href={integrityHref(server.id)}>{describeCoverage(coverage)}</TextLink>
        {coverage.oldestPassAt && (
          <span className="text-muted">
            {" "}
            The oldest pass was <Age at={coverage.oldestPassAt} />.
          </span>
        )}
      </p>
      {!scheduled && (
        <Needs role="admin">
          <ButtonLink href={`${integrityHref(own.server.id)}#schedule`} className="max-sm:grow">
            Check on a schedule
          </ButtonLink>
        </Needs>
      )}
    </section>
  );
}
