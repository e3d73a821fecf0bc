import type { ReactNode } from "react";
import { Needs } from "@/components/accounts/access.tsx";
import { TextLink } from "@/components/ui/link.tsx";

/** Begins a sentence on an empty screen. */
export function AddServerLink(): ReactNode {
  return (
    <Needs role="admin" otherwise="Ask an admin to add a server">
      <TextLink href="/servers/new">Add a server</TextLink>
    </Needs>
  );
}
