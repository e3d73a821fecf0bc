import type { ComponentProps, ReactNode } from "react";
import { Button } from "../ui/button.tsx";

interface SaveRowProps extends Pick<ComponentProps<typeof Button>, "variant" | "children"> {
  form: { saving: boolean; isSaved: boolean };
  savedText?: string;
}

/** The submit button of a form that stays on its page, with the message that follows a save. */
export function SaveRow({ form, variant, savedText = "Saved.", children }: SaveRowProps): ReactNode {
  return (
    <div className="flex flex-wrap items-center gap-2">
      <Button type="submit" variant={variant} busy={form.saving}>
        {children}
      </Button>
      <p role="status" className="text-muted text-sm">
        {form.isSaved && savedText}
      </p>
    </div>
  );
}
