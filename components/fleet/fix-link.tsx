import type { ComponentProps, ReactNode } from "react";
import { ButtonLink } from "@/components/ui/button.tsx";
import type { Finding } from "@/server/findings/model.ts";

type FixLinkProps = { finding: Finding } & Pick<ComponentProps<typeof ButtonLink>, "variant" | "className">;

export function FixLink({ finding: { id, actions }, ...look }: FixLinkProps): ReactNode {
  return (
    <ButtonLink href={`/findings/${id}`} {...look}>
      {actions.length > 0 ? "See the fix" : "See the finding"}
    </ButtonLink>
  );
}
