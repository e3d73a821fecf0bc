"use client";

import { useQueryStates } from "nuqs";
import { type ReactNode, useState, useTransition } from "react";
import { Form } from "@/components/forms/form.tsx";
import { Button } from "@/components/ui/button.tsx";
import { Checkbox, TextField } from "@/components/ui/field.tsx";
import { planView } from "./plan-view.ts";

export function GoalForm({ error }: { error?: string }): ReactNode {
  const [pending, startTransition] = useTransition();
  const [view, setView] = useQueryStates(planView.parameters, {
    shallow: false,
    history: "push",
    startTransition,
  });
  // What was typed belongs to the goal that it was typed over, so Back shows that page's own goal.
  const [draft, setDraft] = useState({ over: view.free, text: view.free });
  if (draft.over !== view.free) setDraft({ over: view.free, text: view.free });
  const show = (allowBlocking: boolean): Promise<unknown> =>
    setView({ free: draft.text.trim(), allowBlocking, page: null });
  return (
    <Form
      pending={pending}
      onSubmit={() => show(view.allowBlocking)}
      className="flex flex-wrap items-start gap-x-3 gap-y-2"
    >
      <TextField
        label="Space to free"
        placeholder="200 GB or 30%"
        hint="Leave it empty to follow the findings."
        error={error}
        maxLength={40}
        value={draft.text}
        onChange={(text) => setDraft({ ...draft, text })}
        className="w-56"
      />
      <Button type="submit" variant="primary" busy={pending} className="mt-6.5">
        Plan
      </Button>
      <div className="sm:mt-8 sm:ml-3">
        <Checkbox label="Allow steps that block writes" checked={view.allowBlocking} onChange={show} />
      </div>
    </Form>
  );
}
