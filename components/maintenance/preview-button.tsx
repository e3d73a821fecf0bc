"use client";

import type { ComponentProps, ReactNode } from "react";
import { Needs } from "@/components/accounts/access.tsx";
import { ButtonLink } from "@/components/ui/button.tsx";
import { type PreviewTarget, previewHref } from "./operation-view.ts";

// Held in memory and not in the URL, so that no reload, bookmark or pasted link touches a watched server.
let clickedHref: string | null = null;

/** True once, on the preview's page that a `PreviewButton` has just led to. */
export function takeClick(target: PreviewTarget): boolean {
  const wasClicked = clickedHref === previewHref(target);
  clickedHref = null;
  return wasClicked;
}

type PreviewButtonProps = PreviewTarget & Omit<ComponentProps<typeof ButtonLink>, "href">;

export function PreviewButton({ indexId, kind, finding, operation, ...link }: PreviewButtonProps): ReactNode {
  const href = previewHref({ indexId, kind, finding, operation });
  return (
    <Needs role="operator">
      <ButtonLink
        title="Measures and checks first. Nothing changes until you start it."
        {...link}
        href={href}
        onNavigate={() => {
          clickedHref = href;
        }}
      />
    </Needs>
  );
}
