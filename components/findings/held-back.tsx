import { Fragment, type ReactNode } from "react";
import { formatCounted } from "@/server/platform/format/quantities.ts";
import { Link } from "../ui/link.tsx";
import { findingsHref } from "./finding-view.ts";

const STATES = ["waiting", "snoozed", "dismissed"] as const;

/** How many findings are raised, and yet not among the open ones. */
export type HeldBack = Record<(typeof STATES)[number], number>;

export function HeldBackLinks({ counts, server }: { counts: HeldBack; server?: number | null }): ReactNode {
  return STATES.filter((state) => counts[state] > 0).map((state) => (
    <Fragment key={state}>
      {" "}
      <Link className="link" href={findingsHref({ server, state })}>
        {formatCounted(counts[state], "finding is", "findings are")} {state}
      </Link>
      .
    </Fragment>
  ));
}
