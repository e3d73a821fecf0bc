import type { ReactNode } from "react";
import { Summary } from "@/components/findings/finding-parts.tsx";
import { subjectHref } from "@/components/findings/finding-view.ts";
import { TextLink } from "@/components/ui/link.tsx";
import type { Finding } from "@/server/findings/model.ts";
import { introduceFinding } from "@/server/indexes/format.ts";

/** The headline of the fleet, a server or a table, about its worst finding. */
export function StartWith({ finding, withServer }: { finding: Finding; withServer?: boolean }): ReactNode {
  const { opening, summary } = introduceFinding(finding);
  return (
    <>
      {opening} <TextLink href={subjectHref(finding)}>{finding.name}</TextLink>
      {withServer && ` on ${finding.serverName}`}. <Summary finding={{ ...finding, summary }} />
    </>
  );
}
