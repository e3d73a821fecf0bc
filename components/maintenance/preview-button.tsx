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

/** For a suggestion: `<PreviewButton kind="build" suggestionId={id}>`. Only an admin sees that one. */
export function PreviewButton(props: PreviewButtonProps): ReactNode {
  const { indexId, suggestionId, kind, finding, operation, ...link } = {
    indexId: 0,
    suggestionId: 0,
    finding: null,
    operation: null,
    ...props,
  };
  const href = previewHref(props);
  return (
    <Needs role={kind === "build" ? "admin" : "operator"}>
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
