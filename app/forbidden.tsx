import type { ReactNode } from "react";
import { DeadEnd } from "@/components/shell/dead-end.tsx";
import { ButtonLink } from "@/components/ui/button.tsx";

export default function Forbidden(): ReactNode {
  return (
    <DeadEnd
      title="Not for your role"
      actions={
        <>
          <ButtonLink variant="primary" href="/">
            Go to the fleet
          </ButtonLink>
          <ButtonLink href="/settings">See your role</ButtonLink>
        </>
      }
    >
      This page needs a higher role than yours. An admin can change it.
    </DeadEnd>
  );
}
