import type { ReactNode } from "react";
import { Button, ButtonLink } from "@/components/ui/button.tsx";
import { Notice, ProblemNotice } from "@/components/ui/notice.tsx";
import { type ConflictState, Conflicts } from "./conflicts.tsx";
import { Form } from "./form.tsx";
import { useRevealProblem } from "./use-reveal-problem.ts";
import type { StoredForm } from "./use-stored-form.ts";

interface PageFormProps {
  form: ConflictState &
    Pick<StoredForm<unknown, unknown>, "isReady" | "saving" | "problem" | "errors" | "save">;
  backHref: string;
  submitLabel: string;
  children: ReactNode;
}

/** A form that fills its page, and ends in its conflicts, its errors and its buttons. */
export function PageForm({ form, backHref, submitLabel, children }: PageFormProps): ReactNode {
  const { problem, saving } = form;
  const messages = Object.values(form.errors);
  return (
    <Form
      ref={useRevealProblem(problem)}
      pending={saving}
      disabled={!form.isReady}
      onSubmit={form.save}
      className="mx-auto flex w-full max-w-3xl flex-col gap-5"
    >
      {children}
      <Conflicts form={form} />
      {Object.keys(problem?.fields ?? {}).length === 0 && <ProblemNotice problem={problem} />}
      {messages.length > 0 && (
        <Notice tone="danger" role="alert" title="Correct the marked fields">
          {messages.join("\n")}
        </Notice>
      )}
      <div className="flex justify-end gap-2">
        <ButtonLink href={backHref}>Cancel</ButtonLink>
        <Button type="submit" variant="primary" busy={saving}>
          {submitLabel}
        </Button>
      </div>
    </Form>
  );
}
