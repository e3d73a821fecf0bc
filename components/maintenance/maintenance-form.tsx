"use client";

import { useRouter } from "next/navigation";
import type { ReactNode } from "react";
import type { Server } from "@/server/fleet/model/server.ts";
import type { Maintenance } from "@/server/maintenance/model/settings.ts";
import { hasRole } from "@/server/platform/model/access.ts";
import { useRole } from "../accounts/access.tsx";
import { Conflicts } from "../forms/conflicts.tsx";
import { Form } from "../forms/form.tsx";
import { useRevealProblem } from "../forms/use-reveal-problem.ts";
import { Button } from "../ui/button.tsx";
import { Card, CardBody } from "../ui/card.tsx";
import { Checkbox } from "../ui/field.tsx";
import { ProblemNotice } from "../ui/notice.tsx";
import { LimitsCard } from "./limits-card.tsx";
import { LoginFields } from "./login-fields.tsx";
import type { PreviewTarget } from "./operation-view.ts";
import { PolicyCard } from "./policy-card.tsx";
import { PreviewButton } from "./preview-button.tsx";
import { type MaintenanceFormState, useMaintenanceForm } from "./use-maintenance-form.ts";

interface MaintenanceFormProps {
  server: Server;
  maintenance: Maintenance;
  needsSizeLimit: boolean;
  /** The preview that led here. */
  from: PreviewTarget | null;
}

function describeState({ problem, conflicts, isChanged, isSaved }: MaintenanceFormState): string {
  if ((problem && isChanged) || conflicts.length > 0) return "Not saved.";
  if (isChanged) return "There are unsaved changes.";
  return isSaved ? "Saved." : "";
}

export function MaintenanceForm({
  server,
  maintenance,
  needsSizeLimit,
  from,
}: MaintenanceFormProps): ReactNode {
  const router = useRouter();
  const form = useMaintenanceForm(server.id, maintenance);
  const element = useRevealProblem(form.problem);
  const { problem } = form;
  const isAdmin = hasRole(useRole(), "admin");

  async function save(): Promise<void> {
    if (await form.save()) router.refresh();
  }

  return (
    <Form
      ref={element}
      pending={form.saving}
      disabled={!form.isReady || !isAdmin}
      onSubmit={save}
      className="flex flex-col gap-5 [&_:is(input,select,textarea)]:scroll-mb-20"
    >
      <Card title="Access">
        <CardBody>
          <Checkbox
            label="Allow maintenance on this server"
            hint="Rebuilds, VACUUM and cleaning GIN pending lists. Leafwatch never drops an index of yours. Turning this off cancels what is under way."
            checked={form.draft.enabled}
            onChange={(enabled) => form.edit({ enabled })}
          />
          <LoginFields {...{ form, server }} />
        </CardBody>
      </Card>
      <LimitsCard form={form} />
      <PolicyCard {...{ form, needsSizeLimit }} />
      <Conflicts form={form} />
      {Object.keys(form.errors).every((path) => !path.includes(".")) && <ProblemNotice problem={problem} />}
      <div className="sticky bottom-0 -mb-3 flex flex-wrap items-center justify-end gap-2 border-t bg-canvas py-3">
        <p role="status" className="grow text-muted text-sm">
          {isAdmin ? describeState(form) : "Only an admin can change these settings."}
        </p>
        {from && !form.isChanged && <PreviewButton {...from}>Back to the preview</PreviewButton>}
        {isAdmin && (
          <Button type="submit" variant="primary" busy={form.saving}>
            Save settings
          </Button>
        )}
      </div>
    </Form>
  );
}
